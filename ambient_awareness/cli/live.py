"""The commands that look at this machine: `brief`, `status`, `watch` and `record`."""

from __future__ import annotations

import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import TYPE_CHECKING, Any

import click

from ambient_awareness import discovery
from ambient_awareness.cli import options
from ambient_awareness.cli.app import App

if TYPE_CHECKING:
    from ambient_awareness import Awareness

_ONE_SHOT_WAIT = 30


@contextmanager
def running(
    paths: tuple[str, ...],
    config: str | None,
    app: App,
    max_tokens: int | None = None,
    wait: float = _ONE_SHOT_WAIT,
    **arguments: Any,
) -> Iterator[Awareness]:
    from ambient_awareness.config import load_config
    from ambient_awareness.renderers.slots import section_names

    settings = load_config(config, sections=section_names(app.sections))
    if max_tokens:
        settings = settings.changed(max_tokens=max_tokens)
    if wait == _ONE_SHOT_WAIT:
        settings = settings.changed(watch_files=False)
    aware = app.awareness(paths or ".", config=settings, **arguments)
    try:
        yield aware.start(wait)
    finally:
        aware.stop()


@click.command()
@options.paths
@options.form
@options.profile
@options.max_tokens
@options.config
@options.app
@options.store
def brief(form: str, store: str | None, profile: str | None, **arguments: Any) -> None:
    """Print the briefing for this machine and each PATH (default: this folder)."""
    paths = arguments["paths"]
    project = discovery.project_of(paths[0] if paths else ".")
    folder = options.store_or_default(store, project)
    # A pass over other folders would replace what the project's store knows of its own.
    is_project = [os.path.realpath(path) for path in paths] in ([], [project])
    is_stored = store or (is_project and (os.path.isdir(folder) or discovery.find_server(folder)))
    if is_stored:
        arguments["paths"] = paths or (project,)
    with _stored(folder, **arguments) if is_stored else running(**arguments) as aware:
        click.echo(options.in_form(aware.briefing(profile=profile), form))


def _stored(
    store: str, paths: tuple[str, ...], config: str | None, max_tokens: int | None, app: App
) -> AbstractContextManager[Awareness]:
    from ambient_awareness.config import load_config
    from ambient_awareness.integrations.one_shot import borrowed, one_pass
    from ambient_awareness.renderers.slots import section_names

    if not (config or max_tokens or app):
        return borrowed(store, paths, _ONE_SHOT_WAIT)
    settings = load_config(config, sections=section_names(app.sections))
    if max_tokens:
        settings = settings.changed(max_tokens=max_tokens)
    return one_pass(store, paths, settings, _ONE_SHOT_WAIT, app.awareness)


@click.command()
@options.paths
@click.option(
    "--format", "form", type=click.Choice(["text", "json"], case_sensitive=False), default="text"
)
@options.config
@options.app
def status(form: str, **arguments: Any) -> None:
    """Poll every source once, and show how each did."""
    with running(**arguments) as aware:
        found = aware.status()
    click.echo(options.as_json(found) if form == "json" else "\n".join(_status_lines(found)))


def _status_lines(status: dict[str, Any]) -> Iterator[str]:
    from ambient_awareness.renderers.escaping import clean

    width = max(map(len, status["sources"]), default=0)
    for name, source in status["sources"].items():
        age = "" if source["age_s"] is None else f"read {source['age_s']:.0f}s ago "
        row = (
            f"{clean(name):{width}}  {source['state']:11}  {age}{clean(source['error'] or '', 300)}"
        )
        yield row.rstrip() + (f" ({clean(source['note'], 300)})" if source["note"] else "")
    for name, fault in status["faults"].items():
        if not name.startswith("source "):
            yield f"{clean(name)}: {clean(fault, 300)}"
    yield f"sections: {', '.join(status['populated'])}"
    yield f"ticks: {status['ticks']}, ignored: {status['ignored']}, dropped: {status['dropped']}"


@click.command()
@options.paths
@options.max_tokens
@options.config
@options.app
@options.profile
def watch(profile: str | None, **arguments: Any) -> None:
    """Show the briefing as it changes, until Ctrl-C. In a pipe, print each new one."""
    from ambient_awareness import events

    with suppress(KeyboardInterrupt), running(wait=2, **arguments) as aware:
        changed = threading.Event()
        aware.subscribe(events.Event, lambda event: changed.set())
        (_show_live if sys.stdout.isatty() else _print_changes)(aware, changed, profile)


@click.command()
@click.argument("file")
@options.paths
@click.option("--duration", metavar="D", help="Stop after 90s, 5m, 1h30m… (default: at Ctrl-C).")
@options.config
@options.app
def record(file: str, duration: str | None, **arguments: Any) -> None:
    """Record this machine and each PATH to FILE, for `ambient replay`."""
    from ambient_awareness.state.durations import parse_duration

    seconds = None if duration is None else parse_duration(duration)
    if duration is not None and seconds is None:
        raise click.BadParameter(
            f"{duration!r} is not a duration like 90s", param_hint="--duration"
        )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with running(wait=2, record=file, **arguments) as aware:
        with suppress(KeyboardInterrupt):
            click.echo(f"Recording to {file}" + ("" if duration else "; Ctrl-C stops"), err=True)
            threading.Event().wait(seconds and min(seconds, threading.TIMEOUT_MAX))
        aware.flush()
        if error := aware.status()["recording"]["error"]:
            raise click.ClickException(f"{file}: {error}")


def _show_live(aware: Awareness, changed: threading.Event, profile: str | None) -> None:
    from rich.console import Group
    from rich.live import Live
    from rich.panel import Panel
    from rich.text import Text

    logging.disable(logging.WARNING)  # Faults are on the screen already.
    with Live(screen=True, auto_refresh=False) as live:
        while True:
            changed.clear()
            briefing = aware.briefing(profile=profile)
            text = Text(briefing.text)  # Never markup: the briefing holds outside text.
            text.highlight_regex(r"(?m)^[^:\n\[][^:\n]*:", "bold")
            size = f"{briefing.data['tokens']} of {aware.state.settings.max_tokens} tokens"
            sources = Text("\n".join(_status_lines(aware.status())))
            panels = Panel(text, title="Briefing", subtitle=size), Panel(sources, title="Sources")
            live.update(Group(*panels, Text("Ctrl-C to leave", "dim")), refresh=True)
            changed.wait(1)


def _print_changes(aware: Awareness, changed: threading.Event, profile: str | None) -> None:
    shown = None
    while True:
        changed.clear()
        text = aware.briefing(profile=profile).text
        if (body := text.partition("\n")[2]) != shown:
            shown = body
            click.echo(text + "\n")
        changed.wait(5)
