"""What a server and a client must know of each other when one of them is 0.1.0."""

from ambient_awareness import released
from ambient_awareness.events.base import Event, owner_of

SHAPE = 2  # Of `/replica`. A request or an answer that names none is from 0.1.0.

_HAD_A_USER = frozenset(
    """
    commitment departure_advised departure_cleared device goal heartbeat interrupt
    interrupt_cleared local_time local_weather note place_habits task turn_committed user_erased
    user_message
    """.split()  # noqa: SIM905
)


def is_newly_private(event: Event) -> bool:
    """Whether 0.1.0 would drop its `user`, and take it for everyone's."""
    had_none = event.kind in released.KINDS and event.kind not in _HAD_A_USER
    return had_none and owner_of(event) is not None
