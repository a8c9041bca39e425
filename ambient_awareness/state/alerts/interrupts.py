"""Interrupts: shown to a user until they are delivered or cleared."""

from ambient_awareness.events import Interrupt, InterruptCleared
from ambient_awareness.events.base import expiry_of, is_public
from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.values import Value
from ambient_awareness.state.by_user import NONE_OWNED, Owned, owned
from ambient_awareness.state.core.expiry import schedule
from ambient_awareness.state.core.keeping import MAX_KEPT
from ambient_awareness.state.core.news import MAX_PRIVATE, tell
from ambient_awareness.state.core.news_log import HIGH, IMPORTANCE, LOW, Cursor, Item, compact
from ambient_awareness.state.core.users import NOBODY, update_user, with_user
from ambient_awareness.state.durations import HOUR
from ambient_awareness.state.subject import FieldsOf, State, Subject


class Interruption(Value):
    number: int
    event: Interrupt
    of_alert: bool = False  # The library's own: advice, or a remedy that needs approval.

    @property
    def is_of_alert(self) -> bool:
        """One from before `of_alert` was stored is known by its id."""
        return self.of_alert or (self.event.source is None and self.event.id.startswith("advice:"))

    @property
    def public(self) -> bool:
        return is_public(self.event)

    @property
    def user(self) -> str | None:
        return self.event.user


SUBJECT = Subject("interrupts", private=["interrupts"], expiring=["interrupts"])


class Fields(FieldsOf, subject=SUBJECT):
    interrupts: Owned[str, Interruption] = NONE_OWNED


def interrupt(state: State, event: Interrupt, *, of_alert: bool = False) -> State:
    """Add an interrupt. One that is repeated within the hour is not delivered again."""
    key = owned(event.id, event.user)
    state = schedule(
        state if event.user is None else with_user(state, event.user), expiry_of(event)
    )
    held = state.interrupts.get(key)
    if (
        held
        and (held.event.text, held.event.priority) == (event.text, event.priority)
        and (event.at or 0) - (held.event.at or 0) < HOUR
    ):
        return evolve(
            state, interrupts=state.interrupts.put(key, Interruption(held.number, event, of_alert))
        )
    number = state.news_number + 1
    interrupts = state.interrupts.put(key, Interruption(number, event, of_alert))
    state = evolve(state, news_number=number, interrupts=interrupts)
    if len(theirs := interrupts.of(event.user)) <= MAX_KEPT:
        return state
    user = state.users.get(event.user or "", NOBODY)
    for key, each in theirs.items():
        if event.user and each.number in user.furthest.interrupts:
            # It is counted for those of their conversations that have yet to hear it.
            count = Item(each.number, each.event.at or 0, "interrupts", "", "", LOW)
            news = compact(tuple(sorted([*user.news, count])), MAX_PRIVATE, user.furthest.edges)
            return update_user(
                evolve(state, interrupts=interrupts.without(key)), event.user, news=news
            )
    least = min(theirs, key=lambda key: IMPORTANCE[theirs[key].event.priority])
    return tell(
        evolve(state, interrupts=interrupts.without(least)),
        "interrupts",
        "1 older interrupt dropped",
        state.now,
        subject="dropped",
        importance=HIGH,
        plural="older interrupts dropped",
        user=interrupts[least].event.user,
    )


@SUBJECT.folds(Interrupt)
def _interrupt(state: State, event: Interrupt, at: float) -> State:
    return interrupt(state, event)


@SUBJECT.folds(InterruptCleared)
def _interrupt_cleared(state: State, event: InterruptCleared, at: float) -> State:
    return evolve(state, interrupts=state.interrupts.without(owned(event.id, event.user)))


def waiting_interrupts(state: State, user: str, cursor: Cursor) -> list[Interruption]:
    """Those not yet delivered to this user, the most urgent first."""
    waiting = (
        each for each in state.interrupts.visible_to(user) if each.number not in cursor.interrupts
    )
    return sorted(waiting, key=lambda each: (-IMPORTANCE[each.event.priority], each.number))
