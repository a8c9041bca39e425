"""Reporting events to a store from outside its loop. What no loop takes is left in the spool."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ambient_awareness.link import folders
from ambient_awareness.link.failures import Unconfirmed
from ambient_awareness.link.router import Router, daemon_of
from ambient_awareness.link.server import Server

_ANSWER_WAIT = 10.0


class Sent(NamedTuple):
    is_spooled: bool  # In a folder.
    note: str | None = None  # For the user, when the events may be late.


def send(
    store: str, events: Sequence[Mapping[str, Any]], *, must_have_reader: bool = False
) -> Sent:
    """Raises `ValueError` for an invalid event, and `OSError` when they may not have arrived.

    With `must_have_reader`, that includes a store which is not there and cannot be made.
    """
    daemon = daemon_of(store, wait=_ANSWER_WAIT)
    router = Router(Server(store, _ANSWER_WAIT), daemon, lambda *_: None)
    given = {"events": events[0] if len(events) == 1 else list(events), "known_only": True}
    notes = router.passed_over
    try:
        if router.ask("emit", given, probe={"events": []}):
            return Sent(False, "; ".join([*notes, "given to the daemon"]) if notes else None)
    except Unconfirmed as error:
        if not all(map(_may_repeat, events)):
            raise
        notes.append(str(error))
    try:
        return _leave(store, events, notes, must_have_reader)
    except ValueError as error:  # The server that was passed over may have known their kind.
        raise ValueError("; ".join([*notes, str(error)])) from None


def _leave(
    store: str, events: Sequence[Mapping[str, Any]], notes: list[str], must_have_reader: bool
) -> Sent:
    if folders.is_url(store):
        from ambient_awareness.actors.storage.postgres.spool import hand_in

        if not hand_in(store, events):
            notes.append("left in the database, until a replica takes it in")
        return Sent(False, "; ".join(notes) or None)
    from ambient_awareness.actors.storage.spool import leave
    from ambient_awareness.service.old_stores import note_project

    if must_have_reader and not os.path.exists(store):
        folders.make_store(store)
    folder = leave(Path(store), events)
    note_project(store, folders.project_of())
    if folder.parent not in (Path(store), Path("/tmp")):
        notes.append("only a reader with the same TMPDIR will find this")
    return Sent(True, "; ".join([*notes, f"left in the spool, {folder}"]) if notes else None)


def _may_repeat(event: Mapping[str, Any]) -> bool:
    """Whether it names its run, so that the fold knows it when it comes again."""
    is_timed = isinstance(event, Mapping) and all(event.get(each) for each in ("at", "began"))
    return is_timed and event.get("kind") in ("task", "tests_ran")
