"""A subject of the host's own: its events, its value and its briefing line."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property, partial
from inspect import iscoroutinefunction
from typing import TYPE_CHECKING, Any, Generic, Never, Protocol, TypeVar, overload

from ambient_awareness.events import Configured, Event, Problem, Tick
from ambient_awareness.events.base import Internal
from ambient_awareness.events.codec import builtin_kinds
from ambient_awareness.events.core import UserRead
from ambient_awareness.state.by_user import scoped
from ambient_awareness.state.people.sections import fold_shared, take_up
from ambient_awareness.state.people.user_sections import fold_for_users, renew_lines, value_of
from ambient_awareness.state.subject import State, Subject

V = TypeVar("V")

_LIKE_USER = ("user", "usr", "userid", "username", "owner", "ownerid", "customerid")

if TYPE_CHECKING:
    import typing_extensions

    E = typing_extensions.TypeVar("E", bound=Event, default=Any)
    E_co = TypeVar("E_co", bound=Event, covariant=True)
    E_contra = TypeVar("E_contra", bound=Event, contravariant=True)

    class _Kind(Protocol[E_co]):
        """A class of event. mypy may read `[A, B]` as a `list[type]`, which fits any `type[E]`."""

        def from_fields(self, fields: dict[str, Any]) -> E_co: ...

    class _Fold(Protocol[V, E_contra]):
        def __call__(self, value: V, event: E_contra, /) -> V: ...


@dataclass(frozen=True)
class Section(Generic[V]):
    """Pass these in `extensions`. All its functions but `source` must be pure and quick.

    `fold(value, event)` returns the next value, and `line(value, now)` the text after
    "Name: ", or `None`. `news(value, event)` gets the value before the event, and returns an
    item for "Since last chat", or `None`. Lines with a lower `priority` are left out first.
    `types` lists the host's classes within the value, so that it can be stored and recorded.
    `reports(value)` gives events to list in the JSON.

    `source()` is polled for events `every` so many seconds, on a thread of its own. It may take a
    `Poll`.
    `problems(value)` gives the `Problem`s that stand; one that it no longer gives is cleared.
    With `sample`, the value is a reading, and is named as out of date after a restart or a silence.
    An event with a `user` changes a value and a line of that user's own. `per_user=True` checks
    that each class can name one, and `per_user=False` folds all users' events into the shared line.
    With `public`, the `customer` profile shows the line and the news.
    """

    name: str
    events: Sequence[type[Event]]
    initial: V
    fold: Callable[[V, Any], V]
    line: Callable[[V, float], str | None]
    news: Callable[[V, Any], str | None] | None = None
    priority: int = 50
    types: Sequence[type] = ()
    reports: Callable[[V], Iterable[Event]] | None = None
    _: KW_ONLY
    source: Callable[[], Any] | Callable[[Any], Any] | None = None
    every: float = 30
    problems: Callable[[V], Iterable[Problem] | Problem | None] | None = None
    sample: bool = False
    per_user: bool | None = None
    public: bool = False

    if TYPE_CHECKING:
        # The constructor as type checkers see it. `E` is its own, so `Section[int]` is checked too.
        @overload
        def __init__(
            self,
            name: str,
            events: Sequence[_Kind[E]],
            initial: V,
            fold: Callable[[V, E], V],
            line: Callable[[V, float], str | None],
            news: Callable[[V, E], str | None] | None = None,
            priority: int = 50,
            types: Sequence[type] = (),
            reports: Callable[[V], Iterable[Event]] | None = None,
            *,
            source: Callable[[], Any] | Callable[[Any], Any] | None = None,
            every: float = 30,
            problems: Callable[[V], Iterable[Problem] | Problem | None] | None = None,
            sample: bool = False,
            per_user: bool | None = None,
            public: bool = False,
        ) -> None: ...

        # For a fold that takes `A | B`, where mypy reads `[A, B]` as their common base.
        # Nothing is meant to match a `Never`. The first has mypy take `E` from the fold, as it
        # solves what holds a `Callable` last. The second keeps out a lambda, which would pass.
        @overload
        def __init__(
            self,
            name: str,
            events: Sequence[_Kind[E]] | Callable[[E], Never],
            initial: V,
            fold: _Fold[V, E] | Callable[[], Never],
            line: Callable[[V, float], str | None],
            news: Callable[[V, E], str | None] | None = None,
            priority: int = 50,
            types: Sequence[type] = (),
            reports: Callable[[V], Iterable[Event]] | None = None,
            *,
            source: Callable[[], Any] | Callable[[Any], Any] | None = None,
            every: float = 30,
            problems: Callable[[V], Iterable[Problem] | Problem | None] | None = None,
            sample: bool = False,
            per_user: bool | None = None,
            public: bool = False,
        ) -> None: ...

        def __init__(self, *arguments: Any, **options: Any) -> None: ...

    def __post_init__(self) -> None:
        name: Any = self.name
        if not (isinstance(name, str) and name.strip() and name.isprintable() and len(name) <= 40):
            raise ValueError("a section's name is 1 to 40 printable characters")
        if not (callable(self.fold) and callable(self.line) and callable(self.news or bool)):
            raise TypeError(f"section {name}: fold, line and news must be functions")
        for each in ("fold", "line", "news", "reports", "source", "problems"):
            if not callable(function := getattr(self, each) or bool):
                raise TypeError(f"section {name}: {each} must be a function")
            if each != "source" and iscoroutinefunction(function):
                raise TypeError(f"section {name}: {each} must not be async; only source may be")
        if type(self.every) not in (int, float) or not 0.01 <= self.every <= 1e9:
            raise ValueError(f"section {name}: every must be a number of seconds, from 0.01")
        if not isinstance(self.priority, int | float):
            raise TypeError(f"section {name}: priority must be a number")
        for each in ("sample", "per_user", "public"):
            if not isinstance(getattr(self, each), bool | None if each == "per_user" else bool):
                raise TypeError(f"section {name}: {each} must be True or False")
        for each in ("events", "types"):
            given = getattr(self, each)
            is_one = isinstance(given, type) or not isinstance(given, Iterable)
            classes = (given,) if is_one else tuple(given)
            if not all(isinstance(one, type) for one in classes):
                raise TypeError(f"section {name}: {each} must be a list of classes")
            object.__setattr__(self, each, classes)
        for kind in self.events if self.per_user is not False else ():
            fields = getattr(kind, "__dataclass_fields__", ())
            names_one = any(each.lower().replace("_", "") in _LIKE_USER for each in fields)
            is_meant = (self.per_user or names_one) and not issubclass(kind, Internal)
            if is_meant and "user" not in fields:
                raise ValueError(
                    f"section {name}: {kind.__name__} has no field 'user', so every user would be "
                    "shown its events; give it one, or pass per_user=False if they are everyone's"
                )

    @property
    def key(self) -> str:
        """Its name in `sections=[…]`, in the JSON and in `State.custom`."""
        return self.name.lower()

    @cached_property
    def classes(self) -> dict[str, type]:
        """By name, the classes that a saved value may hold."""
        known = (*builtin_kinds().values(), *self.events, type(self.initial), *self.types)
        return {each.__name__: each for each in known}

    def value(self, state: State, user: str | None = None) -> V:
        """That of a user who has one of their own, and else the shared one."""
        own = None if user is None else state.user_sections.get(scoped(self.key, user))
        shared = self.initial if self._is_all_private else state.custom.get(self.key, self.initial)
        value: V = value_of(self, own) if own else shared
        return value

    @cached_property
    def _is_all_private(self) -> bool:
        """A shared value that is stored for it was then made of some user's events."""
        users = (getattr(kind, "__dataclass_fields__", {}).get("user") for kind in self.events)
        # As text, since annotations may be postponed.
        is_required = (each and not re.search("None|Optional", str(each.type)) for each in users)
        return self.per_user is not False and bool(self.events) and all(is_required)

    @cached_property
    def subject(self) -> Subject:
        """It is folded after the built-in subjects."""
        subject = Subject(self.key)
        subject.folds(Configured)(partial(take_up, self))
        if self.per_user is False:
            subject.folds(*self.events)(partial(fold_shared, self))
        else:
            subject.folds(Configured, Tick, UserRead)(partial(renew_lines, self))
            subject.folds(*self.events)(partial(fold_for_users, self))
        return subject
