"""Rules: a level that holds for some ticks is a problem, until it has been well clear for as many.

A reading that is missing, restored or from a failing source moves a rule neither way.
"""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from ambient_awareness.events import Configured, Event, RuleChecked, Tick
from ambient_awareness.events.alerts import Rule
from ambient_awareness.events.base import RESTORED, did_you_mean
from ambient_awareness.events.fields import Severity
from ambient_awareness.events.frozen import EMPTY, FrozenDict, evolve
from ambient_awareness.events.values import Value
from ambient_awareness.state.alerts.problems import clear_problem, report_problem
from ambient_awareness.state.core.keeping import keep
from ambient_awareness.state.core.sources import RULE_SOURCE, condition, is_fresh, is_starting
from ambient_awareness.state.subject import FieldsOf, State, Subject

TICKS = 2
DISK_METRICS = {"disk": "disks", "inodes": "inodes"}  # Each with its field of `SystemLoad`.
DEFAULTS: dict[str, dict[str, Any]] = {
    "cpu": {"above": 90, "clear_at": 75},
    "ram": {"above": 90, "clear_at": 80, "critical_at": 98},
    "disk": {"above": 90, "clear_at": 85, "critical_at": 98},
    "inodes": {"above": 90, "clear_at": 85, "critical_at": 98},
    "vram": {"above": 95, "clear_at": 90, "when_growing": True},  # Servers fill a card on purpose.
    "source": {"above": 0, "clear_at": 0},
}
_TITLES = {
    "cpu": "CPU",
    "ram": "RAM",
    "disk": "disk {}",
    "inodes": "inode use of disk {}",
    "gpu": "GPU {}",
    "vram": "VRAM of GPU {}",
}
_LEVEL = "VRAM of GPU {} is still high, but has stopped growing"


class Streak(Value):
    """`ticks` counts towards firing or, once the rule is `firing`, towards clearing."""

    rule: str
    firing: bool = False
    ticks: int = 0


class _Verdict(NamedTuple):
    """`text` is `None` when the rule does not hold, and it is `clear` when it is well away."""

    text: str | None
    clear: bool
    severity: Severity = "warning"
    ticks: int = TICKS
    news: str | None = None  # For when it clears.


SUBJECT = Subject("rules")


class Fields(FieldsOf, subject=SUBJECT):
    streaks: FrozenDict[str, Streak] = EMPTY
    checks: FrozenDict[str, RuleChecked] = EMPTY


def _overlaid(base: dict[str, Any], rule: Rule | None) -> dict[str, Any]:
    given = {name: value for name, value in vars(rule).items() if value is not None} if rule else {}
    if "above" in given or "below" in given:  # The old margins belong to the old level.
        beyond = base.get("critical_at", 0) > given.get("above", float("inf"))
        dropped = ["above", "below", "clear_at", "when_growing"]
        if not beyond:
            dropped.append("critical_at")
        base = {name: value for name, value in base.items() if name not in dropped}
    return base | given


@lru_cache(maxsize=16)
def in_force(rules: FrozenDict[str, Rule]) -> dict[str, dict[str, Any]]:
    """By name. A name like `disk:/data` changes its rule for that one subject."""
    # A host may have had an `inodes` rule of its own before there was a built-in one.
    is_taken = any(
        name.partition(":")[0] == "inodes" and rule.metric not in (None, "inodes")
        for name, rule in rules.items()
    )
    built_in = [name for name in DEFAULTS if not (is_taken and name == "inodes")]
    found = {
        name: _overlaid({"metric": name} | DEFAULTS[name], rules.get(name)) for name in built_in
    }
    for name, rule in sorted(rules.items()):
        if name not in built_in:
            found[name] = _overlaid(found.get(name.partition(":")[0], {}), rule)
    return found


def subject_of(name: str, rules: Mapping[str, object]) -> tuple[str, str | None]:
    """The general rule behind a name in `in_force`, and the one subject that the name is for."""
    family, colon, subject = name.partition(":")
    return (family, subject) if colon and family in rules else (name, None)


def named_mounts(rules: FrozenDict[str, Rule]) -> frozenset[str]:
    """The mounts that a rule is written for, which are read whatever their type."""
    found, mounts = in_force(rules), set()
    for name, rule in found.items():
        family, mount = subject_of(name, found)
        is_of_disks = found[family].get("metric") in DISK_METRICS
        if mount and is_of_disks and rule.get("enabled", True):
            mounts.add(mount)
    return frozenset(mounts)


def _limit_of(rule: dict[str, Any]) -> tuple[int, float]:
    """The level that it fires at, after a sign that is negative when it fires below that."""
    return (-1, rule["below"]) if "below" in rule else (1, rule["above"])


def check_rules(rules: FrozenDict[str, Rule]) -> Iterator[str]:
    """What is wrong with the rules, once the built-in ones have filled in the rest."""
    for name, rule in in_force(rules).items():
        if "metric" not in rule or not ("above" in rule or "below" in rule):
            hint = did_you_mean(name, DEFAULTS)
            yield f"the rule {name!r} needs a 'metric', and 'above' or 'below'{hint}"
            continue
        sign, limit = _limit_of(rule)
        if sign * (rule.get("clear_at", limit) - limit) > 0:
            yield f"the rule {name!r} fires at {limit:g}, so its 'clear_at' cannot be beyond that"
        if sign * (rule.get("critical_at", limit) - limit) < 0:
            yield f"the rule {name!r} fires at {limit:g}, so 'critical_at' cannot be before that"
        family, _, subject = name.partition(":")
        if (family in ("cpu", "ram") and subject) or (len(subject) > 1 and subject.endswith("/")):
            yield f"the rule {name!r} names no subject; write it like 'disk:/data' or 'vram:0'"


def _is_current(state: State, report: Event | None, at: float) -> bool:
    if report is None or report.source == RESTORED:
        return False
    source = state.sources.get(report.source or "")
    return source is None or is_fresh(state, source, at)


def _readings(
    state: State, metric: str, at: float
) -> Iterator[tuple[str, float | None, Event | None]]:
    """Each subject of a metric, its level and its report. A lone subject is left unnamed."""
    if metric == "source":
        for name, record in state.sources.items():
            source = evolve(record, is_behind=False)  # One slow read is no outage.
            found = condition(state, source, at)
            if found == "stale" and is_starting(state, source, at):
                continue
            if found != "ok" or is_fresh(state, source, at):
                yield name, float(found in ("failed", "stale")), None
    elif metric in ("gpu", "vram"):
        for index, card in state.gpus.items():
            if _is_current(state, card, at):
                yield index, card.util if metric == "gpu" else card.vram_percent, card
    else:
        subject, _, field = metric.rpartition(".")
        report = getattr(state, subject or "load")
        if _is_current(state, report, at):
            if metric in DISK_METRICS:
                for mount, level in getattr(report, DISK_METRICS[metric]).items():
                    yield mount, level, report
            else:
                yield "", getattr(report, field), report


def _judge(rule: dict[str, Any], subject: str, level: float) -> _Verdict:
    sign, limit = _limit_of(rule)
    ticks, critical_at = rule.get("ticks", TICKS), rule.get("critical_at")
    if sign * (level - limit) <= 0:
        clear_at = rule.get("clear_at", limit - sign * abs(limit) / 10)
        return _Verdict(None, sign * (level - clear_at) <= 0, ticks=ticks)
    severity = rule.get("severity", "warning")
    if critical_at is not None and sign * (level - critical_at) >= 0:
        severity, limit = "critical", critical_at
    # No figure that moves: the text stands until the rule clears, and must stay true.
    metric = rule["metric"]
    title = _TITLES.get(metric, metric).replace("{}", subject)
    unit = "%" if metric in _TITLES else ""
    text = f"{title} is {'high' if sign > 0 else 'low'} (passed {limit:g}{unit})"
    if metric == "source":
        text = f"source {subject} keeps failing"
    return _Verdict(rule.get("text") or text, False, severity, ticks)


@SUBJECT.folds(Tick)
def _apply_rules(state: State, event: Tick, at: float) -> State:
    rules, judged = in_force(state.settings.rules), set()
    for name, general in rules.items():
        if subject_of(name, rules)[1] is not None or "metric" not in general:
            continue
        for subject, level, report in _readings(state, general["metric"], at):
            key = f"{name}:{subject}" if subject else name
            rule = rules.get(key, general)
            if (
                level is not None
                and rule.get("enabled", True)
                and ("above" in rule or "below" in rule)
            ):
                judged.add(key)
                verdict = _judge(rule, subject, level)
                if rule.get("when_growing") and _is_level(state, general["metric"], subject):
                    news = verdict.text and _LEVEL.format(subject)
                    verdict = _Verdict(None, True, ticks=verdict.ticks, news=news)
                state = _count(state, name, key, verdict, report, at)
    for key, checked in state.checks.items():
        if _is_current(state, checked, at):
            judged.add(key)
            verdict = _Verdict(checked.text, checked.text is None, checked.severity)
            state = _count(state, RULE_SOURCE + key, key, verdict, checked, at)
    for key, streak in state.streaks.items():
        if key not in judged and streak.firing and _is_unmounted(state, key, streak, at):
            state = _set(
                clear_problem(state, key, at, f"unmounted: {key}"), key, Streak(streak.rule)
            )
        elif streak.ticks and key not in judged:
            state = _set(state, key, evolve(streak, ticks=0))
    return state


def _is_level(state: State, metric: str, index: str) -> bool:
    return metric == "vram" and state.gpus[index].vram_growing is False


def _is_unmounted(state: State, key: str, streak: Streak, at: float) -> bool:
    """Only the system source lists every mount, so only its silence about one means that."""
    load, mount = state.load, key.partition(":")[2]
    if in_force(state.settings.rules).get(streak.rule, {}).get("metric") not in DISK_METRICS:
        return False
    if not (load and load.source == "system" and load.disks and _is_current(state, load, at)):
        return False
    return mount not in load.disks and mount not in load.unread_disks


def _count(
    state: State, rule: str, key: str, verdict: _Verdict, report: Event | None, at: float
) -> State:
    streak = state.streaks.get(key)
    if streak is None and verdict.text is None:
        return state
    streak = streak or Streak(rule)
    moving = verdict.clear if streak.firing else verdict.text is not None
    streak = evolve(streak, ticks=streak.ticks + 1 if moving else 0)
    if streak.ticks >= verdict.ticks:
        streak = Streak(rule, firing=not streak.firing)
        if not streak.firing:
            state = clear_problem(state, key, at, verdict.news)
    alert = state.alerts.get(key)
    # A level that wobbles around the critical one must not raise the alert anew each time.
    milder = alert and (alert.severity, verdict.severity) == ("critical", "warning")
    if streak.firing and verdict.text is not None and not milder:
        state = report_problem(state, key, verdict.text, verdict.severity, at, like=report)
    return _set(state, key, streak)


def _set(state: State, key: str, streak: Streak) -> State:
    if not (streak.firing or streak.ticks):
        return evolve(state, streaks=state.streaks.without(key))
    return state if state.streaks.get(key) == streak else keep(state, "streaks", key, streak)


@SUBJECT.folds(RuleChecked)
def _checked(state: State, event: RuleChecked, at: float) -> State:
    return keep(state, "checks", event.key, event)


@SUBJECT.folds(Configured)
def _drop_removed_rules(state: State, event: Configured, at: float) -> State:
    """After a restart, a problem whose rule or source is gone could never clear."""
    rules = in_force(event.settings.rules)
    gone = [key for key, each in state.checks.items() if each.source not in (None, *event.sources)]
    state = evolve(state, checks=state.checks.without(*gone))
    for key, streak in state.streaks.items():
        rule = rules.get(key) or rules.get(streak.rule) or {"enabled": key in state.checks}
        if key == "inodes" and streak.rule.startswith(RULE_SOURCE):  # A host's, of that name.
            rule = {"enabled": key in state.checks}
        orphaned = rule.get("metric") == "source" and key.partition(":")[2] not in event.sources
        if orphaned or not rule.get("enabled", True):
            state = clear_problem(state, key, at, f"no longer checked: {key}")
            state = evolve(state, streaks=state.streaks.without(key))
    return state
