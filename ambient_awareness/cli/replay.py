"""`ambient replay`."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from ambient_awareness.cli import incidents, options
from ambient_awareness.cli.app import App

if TYPE_CHECKING:
    from ambient_awareness.events import Event
    from ambient_awareness.scenarios import Change, Replay

_LONG_FILE = 1 << 20
_NOT_WITH = {
    "--turns": ("--profile",),
    "--turn": ("--at or --to", "--user", "--profile"),
    "--html": ("--format",),
    "--cut": ("--format",),
}
_OUTCOMES = {
    "advised": " (the problem still stands)",
    "expired": " (expired, not known to be cured)",
}


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@options.form
@click.option(
    "--at",
    "--to",
    metavar="TIME",
    help="Stop at 14:32, 1h30m after the start, or an ISO 8601 time.",
)
@click.option("--timeline", is_flag=True, help="Print each change to the briefing, with its cause.")
@click.option("--events", "show_events", is_flag=True, help="Print every event as JSON Lines.")
@click.option("--turns", is_flag=True, help="List the turns in a recording.")
@click.option("--turn", metavar="ID", help="Print exactly what that turn was given.")
@click.option("--html", metavar="OUT", help="Write a page on which to browse it.")
@click.option("--cut", metavar="OUT", help="Write a scenario that expects what was shown.")
@click.option("--from", "since", metavar="TIME", help="Where --cut or --turns begins.")
@click.option("--config", metavar="FILE", help="Decide again under these settings, and compare.")
@click.option("--user", metavar="NAME", help="Whose briefing, or whose turns.")
@options.profile
@options.app
def replay(
    files: tuple[str, ...],
    form: str,
    timeline: bool,
    show_events: bool,
    turns: bool,
    turn: str | None,
    html: str | None,
    cut: str | None,
    since: str | None,
    app: App,
    **arguments: Any,
) -> int:
    """Play each scenario FILE, check its expectations and print its last briefing."""
    modes = {"--timeline": timeline, "--events": show_events, "--turns": turns}
    modes |= {"--turn": turn is not None, "--html": html is not None, "--cut": cut is not None}
    if len(given := [name for name, is_given in modes.items() if is_given]) > 1:
        raise click.UsageError(f"give {given[0]} or {given[1]}, not both")
    if since is not None and not (turns or cut is not None):
        raise click.UsageError("--from goes with --cut or --turns")
    chosen = {"--at or --to": arguments["at"], "--format": None if form == "text" else form}
    chosen |= {"--user": arguments["user"], "--profile": arguments["profile"]}
    for mode in given:
        if unused := [each for each in _NOT_WITH.get(mode, ()) if chosen[each] is not None]:
            raise click.UsageError(f"{mode} does not take {unused[0]}")
    if turns:
        return incidents.list_turns(files, form, since, arguments["at"], arguments["user"])
    if turn is not None:
        return incidents.print_turn(files, form, turn)
    for address, _ in app.functions:
        click.echo(f"ambient: {address} is not called, as a replay runs no callbacks", err=True)
    arguments["extensions"] = app.sections
    if cut is not None:
        return incidents.write_cut(files, cut, since, **arguments)
    if arguments["user"] is None:
        from ambient_awareness.events.fields import DEFAULT_USER, UNNAMED

        arguments["user"] = DEFAULT_USER if html else UNNAMED
    if html is not None:
        return incidents.write_page(files, html, **arguments)
    return _play(files, form, arguments, timeline=timeline, show_events=show_events)


def _play(
    files: tuple[str, ...],
    form: str,
    arguments: dict[str, Any],
    *,
    timeline: bool,
    show_events: bool,
) -> int:
    from ambient_awareness import scenarios
    from ambient_awareness.conversation.briefing import in_form

    if show_events:
        arguments["on_event"] = lambda event: print(options.as_json(_fields(event), indent=False))
    if timeline:
        arguments["on_change"] = partial(_print_change, as_json=form == "json")
    streams = timeline or show_events
    failed, result = 0, None
    for file in files:
        with _progress(file, wanted=not (streams and sys.stdout.isatty())) as on_progress:
            result = scenarios.replay(file, on_progress=on_progress, after=result, **arguments)
        briefing = result.briefing(arguments["user"], arguments["profile"])
        for note in (*result.warnings, *result.failures):
            click.echo(note, err=True)
        if result.checked:
            met = result.checked - result.failed
            click.echo(f"{file}: {met} of {result.checked} expectations met", err=True)
        compared = arguments["config"] is not None
        if form == "json" and not streams:
            changes = [_fields(each.event) | {"added": each.added} for each in result.differences]
            extra = {"differences": changes, "differing": result.differing} if compared else {}
            click.echo(options.as_json({**briefing.data, **extra}, indent=len(files) == 1))
        else:
            if not streams:
                click.echo(in_form(briefing, form))
            if compared:
                click.echo("\n".join(_differences(result)), err=show_events or form == "json")
        failed += result.failed
    return 1 if failed else 0


@contextmanager
def _progress(file: str, *, wanted: bool) -> Iterator[Callable[[int], None] | None]:
    if not (wanted and sys.stderr.isatty() and (size := os.path.getsize(file)) > _LONG_FILE):
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task("Replaying", total=size)
        yield lambda done: progress.update(task, completed=done)


def _fields(event: Event) -> dict[str, Any]:
    from ambient_awareness.conversation.briefing import iso
    from ambient_awareness.renderers.stream import shown_fields

    return shown_fields(event) | {"at": iso(event.at or 0)}


def _caption(event: Event, at: float, zone: str) -> str:
    from ambient_awareness.events import AlertResolved
    from ambient_awareness.renderers.escaping import legible
    from ambient_awareness.scenarios.times import clock_time

    names = (getattr(event, each, None) for each in ("key", "name", "service", "agent", "user"))
    subject = legible(str(next((name for name in names if name), "")))
    outcome = _OUTCOMES.get(event.reason, "") if isinstance(event, AlertResolved) else ""
    return f"{clock_time(at, zone)} {event.kind} {subject}{outcome}".rstrip()


def _print_change(change: Change, *, as_json: bool) -> None:
    if as_json:
        fields = {"event": _fields(change.event), "removed": change.removed, "added": change.added}
        print(options.as_json(fields | {"briefing": change.briefing}, indent=False))
        return
    print(_caption(change.event, change.at, change.zone))
    for sign, lines in (("-", change.removed), ("+", change.added)):
        for line in lines:
            print(f"  {sign} {line}")


def _differences(result: Replay) -> Iterator[str]:
    if not result.differing:
        yield "\nThe alerts would have been the same."
        return
    yield "\nThe alerts would have differed (- as it was, + under this config):"
    zone = result.simulation.state.machine_zone
    for each in result.differences:
        yield f"{'+' if each.added else '-'} {_caption(each.event, each.event.at or 0, zone)}"
    if more := result.differing - len(result.differences):
        yield f"(+{more} more)"
