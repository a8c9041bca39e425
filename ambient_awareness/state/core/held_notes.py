"""Notes that are dated in the future, until that time has come."""

from collections.abc import Iterator
from hashlib import blake2s

from ambient_awareness.events import Event, Note
from ambient_awareness.events.base import LIBRARY, owned_by
from ambient_awareness.events.clipping import head
from ambient_awareness.events.core import NoteHeld
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state.by_user import NONE_OWNED, Owned, owned
from ambient_awareness.state.core.expiry import TIMED, in_memory_from, wake_by
from ambient_awareness.state.core.keeping import keep_owned
from ambient_awareness.state.core.news import MAX_NOTE
from ambient_awareness.state.subject import FieldsOf, State, Subject

SUBJECT = Subject("held_notes", private=["held_notes"])


class Fields(FieldsOf, subject=SUBJECT):
    held_notes: Owned[str, NoteHeld] = NONE_OWNED


@SUBJECT.folds(Note, NoteHeld)
def _replace(state: State, event: Note | NoteHeld, at: float) -> State:
    if event.key is None or (key := owned(f"={event.key}", event.user)) not in state.held_notes:
        return state
    return evolve(state, held_notes=state.held_notes.without(key))


@SUBJECT.folds(NoteHeld)
def _hold(state: State, event: NoteHeld, at: float) -> State:
    """With no key, the same text for the same time is the same note."""
    if event.until <= state.now:
        return state
    digest = blake2s(event.text.encode(errors="replace"), digest_size=8).hexdigest()
    key = owned(f"={event.key}" if event.key else f"{event.until} {digest}", event.user)
    held = evolve(event, text=head(event.text, MAX_NOTE))
    state = keep_owned(state, "held_notes", key, held, section="notes")
    return wake_by(state, [event.until])


@SUBJECT.folds(*TIMED)
def _let_go(state: State, event: Event, at: float) -> State:
    if not state.held_notes:
        return state
    due = (key for key, each in state.held_notes.items() if each.until <= state.now)
    state = evolve(state, held_notes=state.held_notes.without(*due))
    return wake_by(state, (each.until for each in state.held_notes.values()))


def decide(before: State, event: Event, after: State) -> list[Note]:
    """Those that this event has let go, or that came too late to be held."""
    if isinstance(event, NoteHeld):
        held = [event] if after.late_events == before.late_events else []
    elif isinstance(event, TIMED):
        held = list(before.held_notes.values())
    else:
        return []
    due = sorted((each for each in held if each.until <= after.now), key=lambda each: each.until)
    return [
        Note(
            text=each.text,
            priority=each.priority,
            key=each.key,
            ttl=each.ttl,
            public=each.public,
            at=each.until,
            source=LIBRARY,
            **owned_by(each.user),
        )
        for each in due
    ]


@SUBJECT.due("held_notes")
def _due(state: State, note: NoteHeld) -> Iterator[float]:
    yield in_memory_from(state, note.until)
