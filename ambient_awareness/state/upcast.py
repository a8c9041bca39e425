"""Bringing what an earlier release stored up to today's format, before it is loaded.

Stores, spools and recordings all pass through `upcast`. A field that is added with a default needs
no step. A field that is renamed, moved or given another meaning needs one at the end of `STEPS`,
which also raises the format's number. Never edit a step that has been released.
"""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

Json = dict[str, Any]


class Step(NamedTuple):
    """From one format to the next: for a whole snapshot of the state, and for one event."""

    state: Callable[[Json], Json] = dict
    event: Callable[[Json], Json] = dict


class NewerFormat(ValueError):
    """It was written by a later release."""


STEPS: list[Step] = []


def current_format() -> int:
    return len(STEPS) + 1


def stamp() -> Json:
    """What a writer adds to say its format. Format 1 is what has no stamp."""
    return {"format": current_format()} if STEPS else {}


def format_of(stamped: Json) -> int:
    """Raises `ValueError` for a format that this release cannot read."""
    number = stamped.get("format", 1)
    if type(number) is not int or number < 1:
        raise ValueError("'format' must be a whole number from 1")
    if number > current_format():
        raise NewerFormat(
            f"it is in format {number}, newer than this release's {current_format()}; "
            "upgrade ambient-awareness"
        )
    return number


def upcast(part: Literal["state", "event"], data: Json, written_in: int) -> Json:
    for step in STEPS[written_in - 1 :]:
        data = getattr(step, part)(data)
    return data
