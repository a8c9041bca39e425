"""The options of `ambient replay` that print turns, or write a page or a test."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ambient_awareness.cli import options

if TYPE_CHECKING:
    from ambient_awareness.scenarios import RecordedTurn


def _say(text: str) -> None:
    click.echo(text, err=True)


def _fields(turn: RecordedTurn) -> dict[str, Any]:
    from ambient_awareness.conversation.briefing import iso

    names = ("id", "user", "profile", "prompt", "tokens", "context", "updates", "sent")
    return {"at": iso(turn.at)} | {name: getattr(turn, name) for name in names}


def list_turns(
    files: tuple[str, ...], form: str, since: str | None, until: str | None, user: str | None
) -> int:
    from ambient_awareness.conversation.reader import user_name
    from ambient_awareness.renderers.escaping import legible
    from ambient_awareness.scenarios import recorded_turns
    from ambient_awareness.scenarios.times import clock_time, stretch_of
    from ambient_awareness.scenarios.turns import start_of

    turns = recorded_turns(*files, on_warning=_say)
    start = min(map(start_of, files))
    first, last = stretch_of(since, until, *start)
    turns = [t for t in turns if first <= t.at <= last and (not user or t.user == user_name(user))]
    if form == "json":
        click.echo(options.as_json([*map(_fields, turns)]))
        return 0
    if not turns:
        begins = "" if since is None else f" from {clock_time(first, start[1])}"
        _say(
            f"There is no such turn{begins}." if since or until or user else "No turn is on record."
        )
        return 0
    rows = [("Time", "Turn", "User", "Profile", "Tokens", "Updates", "Message")]
    for each in turns:
        names = legible(each.id), legible(each.user, 40), legible(each.profile)
        counts = str(each.tokens), str(len(each.updates))
        rows.append(
            (clock_time(each.at, each.zone), *names, *counts, legible(each.prompt or "", 60))
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    click.echo("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows))
    return 0


def print_turn(files: tuple[str, ...], form: str, id: str) -> int:
    """Standard output has only what was sent, with a newline after each text."""
    from ambient_awareness.renderers.escaping import legible
    from ambient_awareness.scenarios import recorded_turns
    from ambient_awareness.scenarios.times import clock_time

    if not (found := recorded_turns(*files, id=id.strip(), on_warning=_say)):
        raise ValueError(
            f"no turn has the id {id[:60]!r} in {', '.join(files)}; --turns lists them"
        )
    (turn,) = found
    if form == "json":
        click.echo(options.as_json(_fields(turn)))
        return 0
    _say(f"Turn {legible(turn.id)} of {legible(turn.user)}, in the profile {legible(turn.profile)}")
    if turn.context is None:
        _say("Its context is not here. It may be in an earlier part, or under another id.")
    for part in turn.parts:
        what = "update" if part.is_update else "context"
        outcome = "" if part.is_sent else ": nothing was new, so nothing was sent"
        _say(f"--- {clock_time(part.at, turn.zone)} {what}{outcome}")
        if part.is_sent:
            sys.stdout.buffer.write(f"{part.sent}\n".encode())
            sys.stdout.buffer.flush()
    return 0


def write_page(files: tuple[str, ...], out: str, **arguments: Any) -> int:
    from ambient_awareness.scenarios.pages.recording import recording_page

    _check_target(out, files)
    _write(out, recording_page(files, _say, **arguments).encode())
    _say(f"Wrote {out}. It holds what users said and were told.")
    return 0


def write_cut(
    files: tuple[str, ...], out: str, since: str | None, at: str | None, **arguments: Any
) -> int:
    from ambient_awareness.scenarios.cutting import cut

    if len(files) > 1:
        raise click.UsageError("--cut takes one file")
    _check_target(out, files)
    if os.path.isfile(out) and os.path.getsize(out):
        raise ValueError(f"{out} is there already, and may have been edited; delete it first")
    draft = cut(files[0], since, at, _say, **arguments)
    _write(out, draft.text())
    events = sum("kind" in step.fields for step in draft.steps)
    checks = sum("expect" in step.fields and "kind" not in step.fields for step in draft.steps)
    _say(
        f"Wrote {out}, with {events:,} events and {checks:,} expectations. "
        "Read it before you share it, as it may hold what users said."
    )
    return 0


def _check_target(out: str, files: tuple[str, ...]) -> None:
    from ambient_awareness.actors.storage.parts import is_recording

    if not out or os.path.isdir(out) or not os.path.isdir(os.path.dirname(out) or "."):
        raise ValueError(f"cannot write {out!r}: name a file in a folder that exists")
    if os.path.isfile(out) and (
        any(os.path.samefile(out, each) for each in files) or is_recording(Path(out))
    ):
        raise ValueError(f"{out} is a recording, so it is not written over")


def _write(out: str, data: bytes) -> None:
    import gzip

    with open(out, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        if os.path.isfile(out) and os.name == "posix":  # One that was there has kept its mode.
            os.fchmod(file.fileno(), 0o600)
        file.write(gzip.compress(data, mtime=0) if out.endswith(".gz") else data)
