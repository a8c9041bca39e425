"""The operations that put events into the store."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ambient_awareness.api.awareness import Awareness
from ambient_awareness.coding.environments import PATIENCE
from ambient_awareness.events.base import Event, InvalidEvent
from ambient_awareness.events.codec import UnknownKind, class_of
from ambient_awareness.events.entry import Entry
from ambient_awareness.service.arguments import Arguments, Unavailable, User


class Emit(Arguments):
    events: Any  # One, or a list.
    user: User | None = None  # For each event that names none.
    known_only: bool = False  # An unknown kind is refused, and not just counted.


def store(aware: Awareness, events: Sequence[Event | Mapping[str, Any]]) -> None:
    if cause := aware.engine.store(events):
        raise Unavailable(f"the events may be taken in, but are not stored: {cause}")


def operations(aware: Awareness) -> list[Callable[[Any], Any]]:
    engine = aware.engine
    # The loop's own entry notes where a heartbeat came from. This one has no side effects.
    trial = Entry(engine.entry.kinds.values(), aware.state.settings)

    def owned_by(user: str | None, event: Any) -> Any:
        if user is None or not isinstance(event, dict):
            return event
        is_named = "user_id" in event and class_of(event, trial.kinds).takes_user_id
        return event if is_named else {"user": user, **event}

    def emit(given: Emit) -> dict[str, int]:
        """All or none."""
        is_list = isinstance(given.events, list)
        events, ignored = list(given.events) if is_list else [given.events], 0
        for index, event in enumerate(events):
            try:
                events[index] = owned_by(given.user, event)
                trial.admit(events[index], engine.now())
            except InvalidEvent as error:
                if given.known_only or not isinstance(error, UnknownKind):
                    raise ValueError(f"event {index}: {error}" if is_list else str(error)) from None
                ignored += 1
        if events:
            store(aware, events)
        return {"accepted": len(events) - ignored, "ignored": ignored}

    def flush(given: Arguments) -> dict[str, bool]:
        """Whether the store has all that has happened by now, so that a copy of it would."""
        if engine.has_store:
            engine.catch_up(PATIENCE)
        return {"stored": engine.has_store and aware.flush()}

    return [emit, flush]
