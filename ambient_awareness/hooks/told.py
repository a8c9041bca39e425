"""The log of what each conversation in a repository was told, and of the calls that were held."""

from __future__ import annotations

import os
import time

from ambient_awareness.link import folders, journal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ambient_awareness.coding.calls import Reply, Request


def note(request: Request, reply: Reply) -> None:
    """It never raises for a log that cannot be written."""
    if not (text := reply.get("held") or reply["text"]):
        return
    kind = "told" if not reply.get("held") else "asked" if request["guard"] == "ask" else "held"
    record = {
        "time": time.time(),
        "agent": request["agent"],
        "conversation": request["call"]["conversation"],
        "project": request["project"],
        "kind": kind,
        "text": text,
    }
    try:
        folders.make_private(os.path.dirname(path := folders.told_log_of(request["project"])))
        journal.append(path, record)
    except OSError:
        pass
