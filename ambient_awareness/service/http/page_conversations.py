"""Coding agents' conversations for the live page, from the log that `ambient log` prints."""

from collections import Counter
from collections.abc import Container, Iterable
from contextlib import suppress
from functools import lru_cache
from hashlib import sha256
from typing import NamedTuple

from ambient_awareness.events.fields import LAST_TIME
from ambient_awareness.link import folders, journal
from ambient_awareness.renderers.escaping import legible_lines
from ambient_awareness.scenarios.pages.rows import Row, name_shown

MAX_CONVERSATIONS = 50


class _Entry(NamedTuple):
    time: float
    agent: str
    conversation: str
    project: str
    kind: str
    text: str


def conversation_rows(workspaces: Iterable[str], since: float, opened: Container[str]) -> Row:
    """The latest first. Only those that are `opened` have their texts."""
    logs = set()
    for path in workspaces:
        with suppress(OSError):  # A worktree whose `.git` cannot be read.
            logs.add(folders.told_log_of(folders.project_of(path)))
    entries = (each for log in logs for each in _entries(log, journal.version_of(log)))
    by_name: dict[str, list[_Entry]] = {}
    for entry in sorted(entries, key=lambda each: each.time):
        if entry.time > since:
            by_name.setdefault(f"{entry.agent} {entry.conversation}", []).append(entry)
    latest = sorted(by_name, key=lambda name: -by_name[name][-1].time)[:MAX_CONVERSATIONS]
    return {"rows": [_row(name, by_name[name], opened) for name in latest], "total": len(by_name)}


@lru_cache(maxsize=8)
def _entries(log: str, version: str) -> list[_Entry]:
    """It is read again only when it has changed. A damaged record costs only itself."""
    found = []
    for record in journal.read(log):
        with suppress(LookupError, TypeError, ValueError, OverflowError):
            texts = (str(record[name]).encode(errors="replace") for name in _Entry._fields[1:])
            if (time := float(record["time"])) < LAST_TIME:
                found.append(_Entry(time, *(each.decode() for each in texts)))
    return found


def _row(name: str, entries: list[_Entry], opened: Container[str]) -> Row:
    id = f"conversation {sha256(name.encode()).hexdigest()[:16]}"  # It must fit in an address.
    last, kinds = entries[-1], Counter(each.kind for each in entries)
    row = {
        "id": id,
        "at": last.time,
        "agent": name_shown(last.agent),
        "name": name_shown(last.conversation),
        "project": name_shown(last.project),
        "counts": {kind: kinds[kind] for kind in ("told", "held", "asked")},
    }
    if id in opened:
        row["entries"] = [
            {"at": each.time, "kind": each.kind, "text": legible_lines(each.text)}
            for each in entries
        ]
    return row
