"""What the properties share: a host's own section, histories, and ways to fold and read them."""

from ambient_awareness import Section, events
from ambient_awareness.conversation.reader import Reader
from ambient_awareness.events.base import UserMoved
from ambient_awareness.events.codec import builtin_kinds
from ambient_awareness.events.fields import Name
from ambient_awareness.renderers.sections import slot_of
from ambient_awareness.state import State
from ambient_awareness.state.folding import step
from ambient_awareness.testing import event_sequences

KINDS = [each for each in builtin_kinds().values() if not issubclass(each, UserMoved)]


class Order(events.Event):
    item: Name
    remark: str
    user: Name | None = None


ORDERS = Section(
    "Orders",
    [Order],
    initial=(),
    fold=lambda remarks, order: (*remarks[-2:], order.remark),
    line=lambda remarks, now: ", ".join(remarks),
    news=lambda remarks, order: f"ordered {order.item}",
)
EXTENSIONS = (ORDERS,)

# Drawn more often than the rest, since these take several steps to reach their deeper states.
ENTANGLED = [
    Order,
    events.Tick,
    events.Problem,
    events.ProblemCleared,
    events.InvestigationFinished,
    events.Interrupt,
    events.Goal,
    events.Task,
    events.UserMessage,
    events.TurnCommitted,
]


def histories(*, library=True, size=20):
    return event_sequences(ENTANGLED, library=library, min_size=size, max_size=size + 10)


def play(history, state=None):
    """Fold the events, and the decisions that they lead to."""
    state = State() if state is None else state
    for event in history:
        state = step(state, event, EXTENSIONS, lambda event, state: None)
    return state


def reader_of(state):
    reader = Reader(lambda: state.now, [slot_of(section) for section in EXTENSIONS])
    reader.publish(state, prepare=False)
    return reader


def briefings(state):
    """All that is said to each user, in every form."""
    reader = reader_of(state)
    each = {user: reader.briefing(user) for user in ("default", *state.users)}
    return {user: (briefing.data, briefing.telemetry) for user, briefing in each.items()}
