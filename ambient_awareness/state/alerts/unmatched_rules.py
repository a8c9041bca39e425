"""A rule in the config that has nothing to judge is a problem, as someone relies on it."""

from ambient_awareness.events import Tick
from ambient_awareness.events.frozen import EMPTY, FrozenDict, evolve
from ambient_awareness.state.alerts.problems import clear_problem, report_problem
from ambient_awareness.state.alerts.rules import DISK_METRICS, TICKS, in_force, subject_of
from ambient_awareness.state.subject import FieldsOf, State, Subject

SUBJECT = Subject("unmatched_rules")


class Fields(FieldsOf, subject=SUBJECT):
    unmatched_ticks: FrozenDict[str, int] = EMPTY  # By rule, counted until it is a problem.


@SUBJECT.folds(Tick)
def _look(state: State, event: Tick, at: float) -> State:
    settings = state.settings
    if state.is_first_release or not (settings.rules or state.unmatched_ticks):
        return state
    rules, counts = in_force(settings.rules), {}
    wanted = [name for name in sorted(settings.rules) if rules[name].get("enabled", True)]
    for name in wanted:
        family, subject = subject_of(name, rules)
        if (metric := rules[family].get("metric")) is None:
            continue
        known = _subjects(state, metric)
        if known and subject in (None, *known):
            continue
        # A metric's first report may simply be slow.
        patience = TICKS if known else max(TICKS, settings.stale_seconds / settings.tick_seconds)
        counts[name] = state.unmatched_ticks.get(name, 0)
        counts[name] += counts[name] < patience
        if counts[name] >= patience:
            text = f"rule {name} matches nothing: no {metric} reading"
            text += f" for {subject}" if subject else ""
            state = report_problem(state, f"unmatched:{name}", text, "warning", at)
    for name in state.unmatched_ticks:
        if name not in counts:
            news = f"rule {name} " + ("now matches" if name in wanted else "is no longer in force")
            state = clear_problem(state, f"unmatched:{name}", at, news)
    return evolve(state, unmatched_ticks=FrozenDict(counts))


def _subjects(state: State, metric: str) -> list[str]:
    """Those with a reading, however old, and those whose lack of one is told in another way."""
    if metric == "source":
        return [name for name, each in state.sources.items() if each.unavailable is None]
    if metric in ("gpu", "vram"):
        return [
            index
            for index, card in state.gpus.items()
            if card.faults or (card.util if metric == "gpu" else card.vram_percent) is not None
        ]
    holder, _, field = metric.rpartition(".")
    report = getattr(state, holder or "load")
    if report and metric in DISK_METRICS:
        return [*getattr(report, DISK_METRICS[metric]), *report.unread_disks, *report.disk_faults]
    return [""] if getattr(report, field, None) is not None else []
