"""All of memory as plain rows, on its way from one schema or store to another."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

SIZE = 500


class Batch(NamedTuple):
    """A user's row in `owners` comes before their others, or in the same batch."""

    owners: Sequence[tuple[str, int]] = ()  # The user, and their last serial.
    entries: Sequence[tuple[Any, ...]] = ()  # User, serial, kind, at, key, text, reply and turn.
    marks: Sequence[tuple[str, str, int]] = ()  # The user, a name and a value.
    calls: Sequence[tuple[str, int, int]] = ()  # A job, a day and its calls to the model.


def batches(**parts: Iterable[Any]) -> Iterator[Batch]:
    for name in Batch._fields:
        rows = iter(parts[name])
        while some := list(islice(rows, SIZE)):
            yield Batch(**{name: some})
