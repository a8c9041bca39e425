"""A user's last messages and their replies."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Self, SupportsIndex, overload

from pydantic_core import CoreSchema, core_schema

from ambient_awareness.events.fields import Instant
from ambient_awareness.events.frozen import serialized_as
from ambient_awareness.events.values import Value

MAX_EXCHANGES = 20

_Row = tuple[float, str | None, str, str | None]


class Exchange(Value):
    at: Instant
    turn: str | None
    text: str
    reply: str | None = None


class Exchanges(tuple[Exchange, ...]):
    """Like a tuple of them. It holds plain tuples, which the garbage collector need not visit.

    With many users these are most of the process's objects, and a collection stops every thread.
    It is a tuple in name only, for `json` and `dataclasses.asdict`: its one item is `rows`.
    """

    __slots__ = ()
    __pydantic_serializer__ = serialized_as(list)

    def __new__(cls, exchanges: Iterable[Any] = (), *, rows: tuple[_Row, ...] = ()) -> Self:
        if given := tuple(exchanges):
            if not isinstance(given[0], Exchange):  # `asdict` rebuilds a tuple with other items.
                return given  # type: ignore[return-value]
            rows = tuple((e.at, e.turn, e.text, e.reply) for e in given)
        return tuple.__new__(cls, (rows,))

    @property
    def rows(self) -> tuple[_Row, ...]:
        return super().__getitem__(0)  # type: ignore[return-value]

    def with_message(self, at: float, turn: str | None, text: str) -> Exchanges:
        return Exchanges(rows=(*self.rows[1 - MAX_EXCHANGES :], (at, turn, text, None)))

    def with_reply(self, turn: str, reply: str) -> Exchanges:
        rows = self.rows
        for index in reversed(range(len(rows))):
            if rows[index][1] == turn:
                return Exchanges(
                    rows=(*rows[:index], (*rows[index][:3], reply), *rows[index + 1 :])
                )
        return self

    @overload
    def __getitem__(self, index: SupportsIndex) -> Exchange: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Exchange, ...]: ...
    def __getitem__(self, index: SupportsIndex | slice) -> Exchange | tuple[Exchange, ...]:
        if isinstance(index, slice):
            return tuple(Exchange(*row) for row in self.rows[index])
        return Exchange(*self.rows[index])

    def __iter__(self) -> Iterator[Exchange]:
        return iter(self[:])

    __contains__ = Sequence.__contains__
    count = Sequence.count
    index = Sequence.index  # type: ignore[assignment]

    def __len__(self) -> int:
        return len(self.rows)

    def __add__(self, others: Iterable[Any]) -> tuple[Any, ...]:
        return (*self, *others)

    def __radd__(self, others: Iterable[Exchange]) -> tuple[Exchange, ...]:
        return (*others, *self)

    def __eq__(self, other: object) -> bool:
        return self.rows == other.rows if isinstance(other, Exchanges) else self[:] == other

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __mul__(self, times: SupportsIndex) -> tuple[Exchange, ...]:
        return self[:] * times

    __rmul__ = __mul__

    def __reduce__(self) -> tuple[Any, ...]:
        return Exchanges, (self[:],)

    def __hash__(self) -> int:
        return hash(self[:])

    def __repr__(self) -> str:
        return repr(self[:])

    @classmethod
    def __get_pydantic_core_schema__(
        cls, source: Any, schema_of: Callable[[Any], CoreSchema]
    ) -> CoreSchema:
        def dump(exchanges: Exchanges) -> list[dict[str, object]]:
            rows = exchanges.rows
            return [{"at": a, "turn": b, "text": c, "reply": d} for a, b, c, d in rows]

        return core_schema.no_info_after_validator_function(
            cls,
            schema_of(tuple[Exchange, ...]),
            serialization=core_schema.plain_serializer_function_ser_schema(dump),
        )


NO_EXCHANGES = Exchanges()
