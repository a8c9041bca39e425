"""Getting events to a store from outside its loop: its server, else its daemon, else its spool.

Each listener is first sent an empty list. One that is hung then holds no event that it could take
in later, beside the copy in the spool.
"""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ambient_awareness import daemon_link, discovery
from ambient_awareness.integrations.raw_http import post

Events = Sequence[Mapping[str, Any]]

_PROBE_WAIT = 2.0
_ANSWER_WAIT = 10.0


class Sent(NamedTuple):
    is_spooled: bool
    note: str | None = None  # For the user, when the events may be late.


class _PassedOver(Exception):
    """It has not taken the events, and never will."""


class Unconfirmed(OSError):
    """A listener was given the events, and fell silent."""


def send(store: str, events: Events, *, must_have_reader: bool = False) -> Sent:
    """Raises `ValueError` for an invalid event, and `OSError` when they may not have arrived.

    With `must_have_reader`, that includes a store which is not there and cannot be made.
    """
    notes: list[str] = []
    for deliver in (_to_server, _to_daemon):
        try:
            if deliver(store, events):
                return Sent(False, "; ".join([*notes, "given to the daemon"]) if notes else None)
        except _PassedOver as reason:
            notes.append(str(reason))
        except Unconfirmed as error:
            if not all(map(_may_repeat, events)):
                raise
            notes.append(str(error))
            break
    from ambient_awareness.actors.storage.spool import leave

    if must_have_reader and not os.path.exists(store):
        discovery.make_store(store)
    folder = leave(Path(store), events)
    if folder.parent not in (Path(store), Path("/tmp")):
        notes.append("only a reader with the same TMPDIR will find this")
    return Sent(True, "; ".join([*notes, f"left in the spool, {folder}"]) if notes else None)


def _may_repeat(event: Mapping[str, Any]) -> bool:
    """Whether it names its run, so that the fold knows it when it comes again."""
    is_timed = isinstance(event, Mapping) and all(event.get(each) for each in ("at", "began"))
    return is_timed and event.get("kind") in ("task", "tests_ran")


def _to_server(store: str, events: Events) -> bool:
    if (server := discovery.find_server(store)) is None:
        if os.environ.get("AMBIENT_URL") or os.path.exists(Path(store, discovery.SERVER_FILE)):
            raise _PassedOver("the server's token is unknown here (set AMBIENT_TOKEN)")
        return False
    try:
        status, answer = post(server, "/events", [], _PROBE_WAIT)
    except OSError:
        raise _PassedOver(f"{server[0]} does not answer") from None
    if status == 202:
        body = events[0] if len(events) == 1 else events
        try:
            status, answer = post(server, "/events", body, _ANSWER_WAIT)
        except ConnectionRefusedError:
            raise _PassedOver(f"{server[0]} does not answer") from None
        except OSError:
            raise Unconfirmed(f"{server[0]} did not confirm, and may have the events") from None
        if status == 503 and isinstance(answer, dict):
            raise Unconfirmed(f"{server[0]}: {answer.get('error')}")
    if status == 202:
        if isinstance(answer, dict) and (count := answer.get("ignored")):
            raise ValueError(f"{server[0]} ignored {count} of the events, for an unknown kind")
        return True
    if status in (403, 413, 422):
        told = answer.values() if isinstance(answer, dict) else [answer]
        raise ValueError("; ".join(map(str, told)))
    if status == 401:
        raise _PassedOver(f"{server[0]} refused the token (set AMBIENT_TOKEN)")
    raise _PassedOver(f"{server[0]} answered {status}")


def _to_daemon(store: str, events: Events) -> bool:
    if not (daemon_link.ask(store, {"op": "emit", "events": []}, _PROBE_WAIT) or {}).get("taken"):
        return False
    reply = daemon_link.ask(store, {"op": "emit", "events": list(events)}, _ANSWER_WAIT)
    if reply is None or reply.get("may_have"):
        raise Unconfirmed("the daemon did not confirm, and may have the events")
    if "error" in reply:
        raise ValueError(reply["error"])
    return bool(reply.get("taken"))
