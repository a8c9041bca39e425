"""The life of a fix, for one alert's key or one service in pain.

    (asked -> approved ->) running -> settling -+- the problem clears in time -> succeeded
                                                +- an error, or it does not  -> failed

A fix that failed is tried again after its cool-down, until its attempts are used up.
"""

from collections.abc import Iterable, Iterator
from dataclasses import field
from fnmatch import fnmatchcase
from itertools import islice
from typing import Any, Literal

from ambient_awareness import events
from ambient_awareness.events import Event
from ambient_awareness.events.alerts import ClaimAsked, Remedy
from ambient_awareness.events.base import LIBRARY, owned_by, owner_of
from ambient_awareness.events.clipping import head
from ambient_awareness.events.fields import Instant
from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.values import Value
from ambient_awareness.state.alerts.affected import Owners, exchanged, in_order
from ambient_awareness.state.alerts.interrupts import interrupt
from ambient_awareness.state.alerts.problems import (
    MAX_PROBLEMS,
    clear_problem,
    is_silenced,
    report_problem,
    slot_for,
    specificity,
)
from ambient_awareness.state.by_user import NONE_OWNED, Owned, owned, scoped, unscoped
from ambient_awareness.state.core.news import tell
from ambient_awareness.state.core.news_log import HIGH, LOW
from ambient_awareness.state.durations import HOUR
from ambient_awareness.state.subject import AT_ONCE, FieldsOf, State, Subject
from ambient_awareness.state.trie import GONE, NO_ENTRIES, Trie

MAX_RUNNING = 4
_QUEUES = ("awaiting_critical_remedy", "awaiting_remedy")

ClaimStage = Literal["asked", "won", "lost", "void"]


class Fix(Value, kw_only=True):
    remedy: Remedy
    id: str = ""
    stage: Literal["asked", "approved", "running", "settling", "over"] = "over"
    starts: tuple[Instant, ...] = ()
    deadline: Instant = 0.0
    busy_until: Instant = -1.0  # Its function may still run when the problem has cleared.
    error: str | None = None
    pain: int | None = None  # For pain alone: the number of the last that it has dealt with.
    user: str | None = None
    claim: ClaimStage | None = None  # See `claims.py`.
    claim_until: Instant = 0.0

    @property
    def is_under_way(self) -> bool:
        return self.stage in ("running", "settling")

    def claim_at(self, now: float) -> ClaimStage | None:
        return self.claim if now < self.claim_until else None

    def is_in_hand(self, now: float) -> bool:
        """Here, or in another loop of the fleet."""
        return self.is_under_way or self.claim_at(now) not in (None, "void")


class Remediations(Value):
    auto: int = 0
    succeeded: int = 0
    failed: int = 0
    escalated: int = 0


SUBJECT = Subject("remedies", private=["fixes"], per_user=_QUEUES)


class Fields(FieldsOf, subject=SUBJECT):
    fixes: Owned[str, Fix] = NONE_OWNED
    fixes_begun: int = 0
    remedy_deadlines: tuple[Instant, ...] = ()  # Each `busy_until` that is set.
    # The users who have a remedy to run as soon as there is room, and "" for a shared one.
    awaiting_critical_remedy: Trie[str, bool] = NO_ENTRIES
    awaiting_remedy: Trie[str, bool] = NO_ENTRIES
    remediations: Remediations = field(default_factory=Remediations)


def remedy_for(remedies: Iterable[Remedy], key: str) -> Remedy | None:
    """The most specific. A remedy's own failure never sets one off."""
    key = unscoped(key)[0]
    matching = (each for each in remedies if fnmatchcase(key, each.pattern))
    best = max(matching, key=lambda each: specificity(each.pattern), default=None)
    return None if key.startswith("remediation:") else best


def steps(state: State, now: float, owners: Owners) -> list[Event]:
    if not (state.remedies or state.fixes):
        return []
    return list(_outcomes(state, now, owners)) or list(_beginnings(state, now, owners))


def is_troubled(state: State, key: str, fix: Fix | None) -> bool:
    if alert := state.alerts.get(key):
        return alert.standing
    pain = state.pains.get(key)
    return (
        pain is not None
        and not (pain.escalation or pain.answered)
        and pain.number != (fix and fix.pain)
    )


def _outcomes(state: State, now: float, owners: Owners) -> Iterator[Event]:
    for key, fix in state.fixes.items_of(owners):
        if not fix.is_under_way:
            continue
        troubled, late = is_troubled(state, key, fix), now > fix.deadline
        if fix.pain is None:
            worked, failed = not (troubled or late), late or (troubled and now == fix.deadline)
        else:  # Pain never says that it has cleared: it only stays away.
            settling = fix.stage == "settling"
            worked, failed = settling and now >= fix.deadline, troubled if settling else late
        about: dict[str, Any] = {"name": fix.remedy.name} | _about(key, fix.user, now)
        if fix.error or failed:
            reason = fix.error or (
                "timed out" if fix.stage == "running" else "the problem did not clear in time"
            )
            yield events.Remediation(**about, outcome="failed", auto=fix.remedy.auto, detail=reason)
            if troubled and _attempts(state, key, fix, now) >= fix.remedy.attempts:
                yield events.Remediation(**about, outcome="escalated", auto=False)
        elif worked:
            yield events.Remediation(**about, outcome="succeeded", auto=fix.remedy.auto)


def _about(slot: str, user: str | None, now: float) -> dict[str, Any]:
    return {"key": unscoped(slot)[0], "at": now, "source": LIBRARY, **owned_by(user)}


def _user_of(state: State, slot: str) -> str | None:
    trouble = state.alerts.get(slot) or state.pains.get(slot)
    return trouble.user if trouble else None


def is_exhausted(state: State, key: str) -> bool:
    fix = state.fixes.get(key)
    return fix is not None and _attempts(state, key, fix, state.now) >= fix.remedy.attempts


def may_try_again(state: State, key: str, fix: Fix, remedy: Remedy, now: float) -> bool:
    is_cooling = fix.starts and 0 <= now - fix.starts[-1] < remedy.cooldown
    return not is_cooling and _attempts(state, key, fix, now) < remedy.attempts


def _attempts(state: State, key: str, fix: Fix, now: float) -> int:
    """Those of the last hour count, and all those on the problem that stands now."""
    alert = state.alerts.get(key)
    return sum(now - start < HOUR or bool(alert and start >= alert.since) for start in fix.starts)


def _due(state: State, now: float, owners: Owners) -> Iterator[tuple[str, Remedy, bool]]:
    """The slots whose remedy may begin, critical first, and whether each has leave to run."""
    alerts = sorted(state.alerts.items_of(owners), key=lambda each: each[1].severity != "critical")
    keys = [key for key, alert in alerts if alert.id and not alert.self_inflicted]
    keys += (key for key, _ in state.pains.items_of(owners) if key not in state.alerts)
    for key in keys:
        fix, remedy = state.fixes.get(key), remedy_for(state.remedies, key)
        if (
            not remedy
            or not is_troubled(state, key, fix)
            or is_silenced(state, key, _user_of(state, key))
        ):
            continue
        approved = fix is not None and fix.stage == "approved"
        is_blocked = fix and (
            fix.stage != "over" or not may_try_again(state, key, fix, remedy, now)
        )
        if is_blocked and not approved:
            continue
        if not fix or fix.claim_at(now) in (None, "won"):
            yield key, remedy, approved or remedy.auto


def _beginnings(state: State, now: float, owners: Owners) -> Iterator[Event]:
    room = MAX_RUNNING - sum(now <= until for until in state.remedy_deadlines)
    queues = (islice(getattr(state, name), max(room, 0)) for name in _QUEUES)
    next_in_line = (user or None for queue in queues for user in queue)
    count = state.fixes_begun
    for key, remedy, may_run in _due(state, now, in_order(owners, next_in_line)):
        about: dict[str, Any] = {"remedy": remedy.name} | _about(key, _user_of(state, key), now)
        fix = state.fixes.get(key)
        approved = fix is not None and fix.stage == "approved"
        claim = fix and fix.claim_at(now)
        if not may_run:
            count += 1
            yield events.RemedyProposed(**about, id=f"fix-{count}")
        elif room > 0 and not claim and _is_fleets(state, key):
            room -= 1
            yield ClaimAsked(**about)
        elif room > 0 or claim:  # A claim has held its room since it was asked for.
            count, room = count + (not approved), room - 1
            yield events.RemedyStarted(**about, id=fix.id if fix and approved else f"fix-{count}")


def _is_fleets(state: State, key: str) -> bool:
    trouble = state.alerts.get(key) or state.pains[key]
    return state.follows_fleet and (trouble.from_fleet or key.startswith("fleet:"))


def put_fix(state: State, key: str, fix: Fix, **changes: object) -> State:
    fixes = state.fixes.put(key, evolve(fix, **changes))
    if len(theirs := fixes.of(fix.user)) > MAX_PROBLEMS:
        over = (k for k, each in theirs.items() if each.stage == "over")
        fixes = fixes.without(next(over, next(iter(theirs))))
    return evolve(state, fixes=fixes)


def _last_pain(state: State, key: str) -> int | None:
    return None if key in state.alerts or key not in state.pains else state.pains[key].number


def _begin(
    state: State, slot: str, event: events.RemedyProposed | events.RemedyStarted
) -> tuple[State, Fix | None]:
    remedy, earlier = remedy_for(state.remedies, slot), state.fixes.get(slot)
    if remedy is None:
        return state, None
    if not earlier or earlier.id != event.id:
        state = evolve(state, fixes_begun=state.fixes_begun + 1)
    user = _user_of(state, slot)
    return state, Fix(
        remedy=remedy, id=event.id, starts=earlier.starts if earlier else (), user=user
    )


@SUBJECT.folds(events.RemedyProposed)
def _proposed(state: State, event: events.RemedyProposed, at: float) -> State:
    slot = slot_for(state, event.key, event.user)
    state, fix = _begin(state, slot, event)
    if fix is None:
        return state
    trouble = head(state.alerts[slot].text, 80) if slot in state.alerts else f"pain on {event.key}"
    text = f"remedy {event.remedy} needs approval (id {event.id}) for: {trouble}"
    request = events.Interrupt(id=event.id, text=text, priority="high", at=at, **owned_by(fix.user))
    return interrupt(put_fix(state, slot, fix, stage="asked"), request, of_alert=True)


@SUBJECT.folds(events.RemedyApproved)
def _approved(state: State, event: events.RemedyApproved, at: float) -> State:
    for key, fix in state.fixes.items():
        if (fix.id, fix.stage) == (event.id, "asked"):
            return _withdraw(put_fix(state, key, fix, stage="approved"), fix)
    return state


def _withdraw(state: State, fix: Fix) -> State:
    return evolve(state, interrupts=state.interrupts.without(owned(fix.id, fix.user)))


def keep_in_step(before: State, state: State, owners: Owners) -> State:
    """An approval is for one remedy and one trouble. And pain that became a problem is one."""
    if not (state.remedies or state.fixes or before.fixes or before.remedies):
        return state
    for key, fix in state.fixes.items_of(owners):
        if fix.stage in ("asked", "approved"):
            is_wanted = is_troubled(state, key, fix) and not is_silenced(state, key, fix.user)
            if not is_wanted or remedy_for(state.remedies, key) != fix.remedy:
                state = _withdraw(put_fix(state, key, fix, stage="over"), fix)
        elif fix.pain is not None and key in state.alerts:
            state = put_fix(state, key, fix, pain=None)
    old, new = ([fix.busy_until for _, fix in s.fixes.items_of(owners)] for s in (before, state))
    state = evolve(state, remedy_deadlines=exchanged(state.remedy_deadlines, old, new))
    return _with_queues(state, owners)


def _with_queues(state: State, owners: Owners) -> State:
    waiting = {
        (_user_of(state, key), key in state.alerts and state.alerts[key].severity == "critical")
        for key, _, may_run in _due(state, state.now, owners)
        if may_run
    }
    for name, is_critical in zip(_QUEUES, (True, False), strict=True):
        queue = getattr(state, name)
        for user in owners:
            if (waits := (user, is_critical) in waiting) != ((user or "") in queue):
                queue = queue.replace(user or "", waits or GONE)
        state = evolve(state, **{name: queue})
    return state


@SUBJECT.folds(events.RemedyStarted)
def _started(state: State, event: events.RemedyStarted, at: float) -> State:
    slot = slot_for(state, event.key, event.user)
    state, fix = _begin(state, slot, event)
    if fix is None:
        return state
    starts, deadline = (*fix.starts, at)[-fix.remedy.attempts :], at + fix.remedy.timeout
    pain = _last_pain(state, slot)
    return put_fix(
        state,
        slot,
        fix,
        stage="running",
        starts=starts,
        deadline=deadline,
        busy_until=deadline,
        pain=pain,
    )


@SUBJECT.folds(events.RemedyFinished)
def _finished(state: State, event: events.RemedyFinished, at: float) -> State:
    slot = slot_for(state, event.key, owner_of(event))
    fix = state.fixes.get(slot)
    if not fix or event.id not in (None, fix.id):
        return state
    fix = evolve(fix, busy_until=-1.0)
    if fix.stage != "running":
        return put_fix(state, slot, fix)
    pain = fix.pain and (_last_pain(state, slot) or fix.pain)
    deadline = at + fix.remedy.settle
    return put_fix(
        state, slot, fix, stage="settling", deadline=deadline, error=event.error, pain=pain
    )


@SUBJECT.folds(events.Remediation)
def _ended(state: State, event: events.Remediation, at: float) -> State:
    slot = slot_for(state, event.key or "", owner_of(event))
    fix = state.fixes.get(slot)
    return put_fix(state, slot, fix, stage="over") if fix and fix.is_under_way else state


@SUBJECT.folds(events.Tick)
def _forget(state: State, event: events.Tick, at: float) -> State:
    old = [
        key
        for key, fix in state.fixes.items()
        if fix.stage == "over" and key not in state.alerts and key not in state.pains
        if at - max(fix.starts, default=0) >= max(HOUR, fix.remedy.cooldown)
    ]
    return evolve(state, fixes=state.fixes.without(*old)) if old else state


@SUBJECT.folds(events.Remediation)
def _remediation(state: State, event: events.Remediation, at: float) -> State:
    done, name, key = state.remediations, event.name, f"remediation:{event.name}"
    if (user := owner_of(event)) is None:
        counts = {event.outcome: getattr(done, event.outcome) + 1, "auto": done.auto + event.auto}
        state = evolve(state, remediations=evolve(done, **counts))
    if event.outcome == "failed":
        text = f"remediation {name} failed" + (f": {event.detail}" if event.detail else "")
        return report_problem(state, key, text, "warning", at, user=user, expires_at=at + HOUR)
    if event.outcome == "escalated":
        text = f"remediation {name} escalated" + (": no attempts left" if event.key else "")
        return tell(state, "remediation", text, at, subject=key, importance=HIGH, user=user)
    state = clear_problem(state, scoped(key, user), at)
    one, many = ("auto-fix", "auto-fixes") if event.auto else ("fix", "fixes")
    text, plural = f"1 remediation {one} ({name})", f"remediation {many}"
    return tell(
        state, "remediation", text, at, subject=one, importance=LOW, plural=plural, user=user
    )


@SUBJECT.due("awaiting_critical_remedy")
@SUBJECT.due("awaiting_remedy")
def _due_while_waiting(state: State, waits: bool) -> Iterator[float]:
    yield AT_ONCE


@SUBJECT.due("fixes")
def _due_at(state: State, fix: Fix) -> Iterator[float]:
    """One that has used up its attempts has nothing to do for as long as its problem stands."""
    theirs = (key for key, each in state.fixes.of(fix.user).items() if each is fix)
    is_spent = all(key in state.alerts and is_exhausted(state, key) for key in theirs)
    if fix.stage != "over" or not is_spent:
        yield AT_ONCE
