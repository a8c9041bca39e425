"""Claims: of the loops that follow a fleet, one makes each attempt on a problem that all have.

    an attempt is due -> asked -+- won  -> the remedy starts
                                +- lost -> wait for the other loop's attempt, and count it
                                +- void -> ask again soon

A claim lapses at `Fix.claim_until`, so neither a restart nor a dead winner holds a fix up.
"""

from collections.abc import Iterator, Mapping, Sequence

from ambient_awareness.events import (
    BackendHealth,
    Event,
    ProblemCleared,
    Remediation,
    ServiceHealth,
    Task,
)
from ambient_awareness.events.alerts import ClaimAnswered, ClaimAsked
from ambient_awareness.events.base import LIBRARY, Decision
from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.origin import came_from_fleet
from ambient_awareness.state.alerts import remedies
from ambient_awareness.state.alerts.problems import Alert, is_silenced, slot_for
from ambient_awareness.state.alerts.remedies import Fix
from ambient_awareness.state.core.news import tell
from ambient_awareness.state.core.news_log import LOW
from ambient_awareness.state.subject import FieldsOf, State, Subject

ANSWER_WITHIN = 60.0
RETRY = 5.0
_CURES = (ProblemCleared, ServiceHealth, BackendHealth, Task)

SUBJECT = Subject("claims")


class Fields(FieldsOf, subject=SUBJECT):
    """None of its own: a claim is part of its `Fix`."""


def is_awaited(state: State, slot: str, now: float) -> bool:
    """Whether the attempt that was asked for is still wanted."""
    fix = state.fixes.get(slot)
    return (
        fix is not None
        and fix.claim_at(now) == "asked"
        and remedies.is_troubled(state, slot, fix)
        and not is_silenced(state, slot, fix.user)
    )


def may_claim(state: State, slot: str, starts: Sequence[float], is_own: bool, now: float) -> bool:
    """After all loops' attempts at `starts`. Only of its own does a loop know how it ended."""
    fix = _counting(state, slot, starts)
    if not starts:
        return True
    if not is_own and (now < _end_of(fix, starts[-1]) or _has_met_pain(state, slot, starts[-1])):
        return False
    return remedies.may_try_again(state, slot, fix, fix.remedy, now)


def cures(
    folded: Sequence[Event], before: Mapping[str, Alert], state: State
) -> Iterator[tuple[str, Event]]:
    """The fleet's problems that cleared here alone during an attempt, and what cleared each."""
    cause = None
    for event in folded:  # In the order of record, where decisions follow their cause.
        if isinstance(event, Remediation) and event.outcome == "succeeded" and cause:
            slot = slot_for(state, event.key or "", event.user)
            if slot in before and before[slot].from_fleet and event.source == LIBRARY:
                yield slot, cause
        if not isinstance(event, Decision):
            cause = event if type(event) in _CURES and not came_from_fleet(event) else None


def _end_of(fix: Fix, start: float) -> float:
    return start + fix.remedy.timeout + fix.remedy.settle


def _has_met_pain(state: State, slot: str, start: float) -> bool:
    """Pain that came before a remedy's function returned is no cause for another attempt."""
    pain = None if slot in state.alerts else state.pains.get(slot)
    return pain is not None and pain.at <= start + state.fixes[slot].remedy.timeout


def _counting(state: State, slot: str, starts: Sequence[float]) -> Fix:
    """The fix with the fleet's attempts in place of its own, but for those that are older."""
    fix, alert = state.fixes[slot], state.alerts.get(slot)
    if not starts:
        return fix
    older = [each for each in fix.starts if each < starts[0]]
    if alert:  # Another loop may have heard of this problem, and begun, a little earlier.
        since = alert.since
        after = max([since - fix.remedy.timeout, *(each for each in fix.starts if each < since)])
        starts = [since if after < each < since else each for each in starts]
    return evolve(fix, starts=(*older, *starts)[-fix.remedy.attempts :])


@SUBJECT.folds(ClaimAsked)
def _asked(state: State, event: ClaimAsked, at: float) -> State:
    slot = slot_for(state, event.key, event.user)
    if (remedy := remedies.remedy_for(state.remedies, slot)) is None:
        return state
    fix, until = state.fixes.get(slot) or Fix(remedy=remedy, user=event.user), at + ANSWER_WITHIN
    return remedies.put_fix(
        state, slot, fix, remedy=remedy, claim="asked", claim_until=until, busy_until=until
    )


@SUBJECT.folds(ClaimAnswered)
def _answered(state: State, event: ClaimAnswered, at: float) -> State:
    slot = slot_for(state, event.key, event.user)
    if slot not in state.fixes or state.fixes[slot].claim != "asked":
        return state
    fix = evolve(_counting(state, slot, event.starts), claim=event.outcome)
    if event.outcome == "won":
        return remedies.put_fix(state, slot, fix)
    fix = evolve(fix, claim_until=at + RETRY, busy_until=-1.0)
    if event.outcome == "void" or not event.starts:
        return remedies.put_fix(state, slot, fix)
    last = event.starts[-1]
    pain = state.pains[slot].number if _has_met_pain(state, slot, last) else fix.pain
    # An approval is used up too, so that approving in every loop makes one attempt.
    until = max(fix.claim_until, _end_of(fix, last))
    state = remedies.put_fix(state, slot, fix, stage="over", pain=pain, claim_until=until)
    text = f"remedy {fix.remedy.name} was not run here: a loop of the fleet took up {event.key}"
    return tell(
        state, "remediation", text, at, subject=f"claim:{slot}", importance=LOW, user=fix.user
    )
