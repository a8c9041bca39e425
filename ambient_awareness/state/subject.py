"""What a subject declares: its fields of `State`, what it folds, and how each field is treated."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar, dataclass_transform

from ambient_awareness.events import Configured, Event, UserErased
from ambient_awareness.events.base import UserMoved
from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.values import Frozen, add_fields

if TYPE_CHECKING:
    from ambient_awareness.state.model import State as State
else:
    State = Any  # The real one is made of the subjects, so they can name it only in annotations.

Handler = Callable[[State, Any, float], State]
H = TypeVar("H", bound=Handler)
Due = Callable[[State, Any], Iterable[float | None]]
D = TypeVar("D", bound=Due)

AT_ONCE = float("-inf")  # The due time of what keeps its user in memory.

# Fields that go by the subject's name in a briefing, or a mapping from each to another name.
Named = Sequence[str] | Mapping[str, str]


class Subject:
    """One thing that the library keeps track of. Its files in every layer have its `name`.

    - `samples` are fields that hold readings, which a restart makes out of date.
    - `listed` are fields whose events the JSON lists, under a section's `reports`.
    - `expiring` are mappings of events with a `ttl`.
    - `private` are `Owned` mappings, and `per_user` are mappings keyed by
      user. Both lose a user's entries when that user is erased.
    - `per_workspace` maps a field that is keyed by workspace to the source that fills it. An
      entry goes when that source no longer runs, as nothing could correct it.
    - `polled` says that it has a source, which the config's `sources` turns on or off.
    """

    def __init__(
        self,
        name: str,
        *,
        samples: Named = (),
        listed: Named = (),
        private: Sequence[str] = (),
        per_user: Sequence[str] = (),
        expiring: Sequence[str] = (),
        per_workspace: Named = (),
        polled: bool = False,
    ) -> None:
        self.name, self.private, self.per_user, self.polled = name, private, per_user, polled
        self.expiring = expiring
        self.samples, self.listed, self.per_workspace = (
            each if isinstance(each, Mapping) else dict.fromkeys(each, name)
            for each in (samples, listed, per_workspace)
        )
        self._handlers: list[tuple[tuple[type[Event], ...], Handler]] = []
        self.due_times: dict[str, Due] = {}
        if private or per_user:
            self.folds(UserErased)(lambda state, event, at: self.erase(state, event.user))
        if per_workspace:
            self.folds(Configured)(self._drop_unwatched)

    def folds(self, *classes: type[Event]) -> Callable[[H], H]:
        """Declare `handler(state, event, at) -> state`. Handlers run in the order declared."""

        def declare(handler: H) -> H:
            self._handlers.append((classes, handler))
            return handler

        return declare

    def due(self, field: str) -> Callable[[D], D]:
        """Declare `times(state, entry)`: when a tick has work to do on a user's entry of `field`.

        A user who is put away is read again by the earliest. A `ttl` needs no declaration.
        """

        def declare(times: D) -> D:
            self.due_times[field] = times
            return times

        return declare

    def handlers_for(self, event_class: type) -> tuple[Handler, ...]:
        if issubclass(event_class, UserMoved):  # Not for those that fold every `Event`.
            return tuple(each for classes, each in self._handlers if event_class in classes)
        return tuple(each for classes, each in self._handlers if issubclass(event_class, classes))

    def _drop_unwatched(self, state: State, event: Configured, at: float) -> State:
        for name, source in self.per_workspace.items():
            held = getattr(state, name)
            read = {p for p, w in state.workspaces.items() if w.qualified(source) in event.sources}
            state = evolve(state, **{name: held.without(*held.keys() - read)})
        return state

    def erase(self, state: State, user: str) -> State:
        changes = {name: getattr(state, name).without(user) for name in self.per_user}
        for name in self.private:
            if theirs := getattr(state, name).of(user):
                changes[name] = getattr(state, name).without(*theirs)
        return evolve(state, **changes) if changes else state


@dataclass_transform(frozen_default=True, kw_only_default=True)
class FieldsOf(Frozen):
    """A subclass holds one subject's fields, each with a default. `State` inherits from all."""

    def __init_subclass__(cls, subject: Subject | None = None) -> None:
        if subject:
            _DECLARED[cls] = subject
            add_fields(cls)
            # Python reads an attribute several times as fast when no class attribute has its name.
            for name in cls.__dataclass_fields__.keys() & vars(cls).keys():
                delattr(cls, name)


_DECLARED: dict[type, Subject] = {}


@cache
def subjects_of(state_class: type) -> tuple[Subject, ...]:
    """In the order of its bases."""
    return tuple(_DECLARED[base] for base in state_class.__mro__ if base in _DECLARED)


def subjects_in(state: State) -> tuple[Subject, ...]:
    state_class: type = type(state)
    return subjects_of(state_class)
