"""Bringing what an earlier release stored up to today's format, before it is loaded.

Stores, spools and recordings all pass through `upcast`. A field that is added with a default needs
no step. A field that is renamed, moved or given another meaning needs one at the end of `STEPS`,
which also raises the format's number. Never edit a step that has been released.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal, NamedTuple

Json = dict[str, Any]


class Step(NamedTuple):
    """From one format to the next: for a whole snapshot of the state, and for one event."""

    state: Callable[[Json], Json] = dict
    event: Callable[[Json], Json] = dict


class NewerFormat(ValueError):
    """It was written by a later release."""


def _state_to_format_2(old: Json) -> Json:
    """A workspace's history takes in the files that only its `noticed` had, as in 0.1.0.

    `tells_unmatched` goes, as it said no more than `is_first_release`.
    """
    new = {field: old[field] for field in old if field not in ("files_noticed", "tells_unmatched")}
    has_rows = not old.keys().isdisjoint(("listing", "folders", "file_history", "git_status"))
    for path in old["workspaces"] if isinstance(old.get("workspaces"), dict) else ():
        with suppress(AttributeError, TypeError, ValueError):  # Loading reports what is damaged.
            workspace, start = {**old["workspaces"][path]}, f"{path}\x1f"
            workspace["forgotten_until"] = workspace.pop("noticed_from", 0.0)
            noticed = workspace.pop("noticed", {})
            new["workspaces"] = new["workspaces"] | {path: workspace}
            if has_rows:
                rows = old.get("files_noticed", {})
                batches = (rows[key] for key in rows if key.startswith(start))
                noticed = {start + name: at for at, names in batches for name in names}
                new["file_history"] = _as_history(noticed) | new.get("file_history", {})
            else:
                workspace["history"] = _as_history(noticed) | workspace.get("history", {})
    return new


def _as_history(noticed: Json) -> Json:
    """For each file one change, from an unknown content, that is news to nobody."""
    return {name: [[0, at, [-1.0, 0, None], False]] for name, at in noticed.items()}


STEPS = [Step(state=_state_to_format_2)]


def current_format() -> int:
    return len(STEPS) + 1


def stamp() -> Json:
    """What a writer adds to say its format. Format 1 is what has no stamp."""
    return {"format": current_format()}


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
