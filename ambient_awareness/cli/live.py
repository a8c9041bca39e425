"""The commands that look at this machine: `brief`, `status`, `watch` and `record`."""

from __future__ import annotations

import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ambient_awareness import daemon_link, discovery
from ambient_awareness.cli import options
from ambient_awareness.cli.app import App
from ambient_awareness.cli.daemon import daemon_line, daemon_status

if TYPE_CHECKING:
    from ambient_awareness import Awareness, Config
    from ambient_awareness.integrations.watching import Frame

_ONE_SHOT_WAIT = 30


def _settings(
    paths: tuple[str, ...], config: str | None, app: App, max_tokens: int | None = None
) -> Config:
    settings = options.layered(paths or (".",), config, app)
    return settings.changed(max_tokens=max_tokens) if max_tokens else settings


@contextmanager
def running(
    paths: tuple[str, ...],
    config: str | None,
    app: App,
    max_tokens: int | None = None,
    wait: float = _ONE_SHOT_WAIT,
    **arguments: Any,
) -> Iterator[Awareness]:
    settings = _settings(paths, config, app, max_tokens)
    if wait == _ONE_SHOT_WAIT:
        settings = settings.changed(watch_files=False)
    aware = app.awareness(paths or ".", config=settings, **arguments)
    try:
        yield aware.start(wait)
    finally:
        aware.stop()


def _store_for(paths: tuple[str, ...], store: str | None) -> tuple[str | None, tuple[str, ...]]:
    """The store that applies, which may not exist, and the paths to look at."""
    project = options.project_of(paths)
    folder = options.store_or_default(store, project)
    # A pass over other folders would replace what the project's store knows of its own.
    is_project = [os.path.realpath(os.path.expanduser(each)) for each in paths] in ([], [project])
    if not (store or is_project):
        return None, paths
    return folder, paths or ((project,) if store or _is_in_use(folder) else (".",))


def _is_in_use(store: str) -> bool:
    from ambient_awareness.actors.storage.spool_folders import waiting

    return bool(os.path.isdir(store) or discovery.find_server(store) or waiting(Path(store)))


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
    from ambient_awareness.renderers.briefing import in_form

    folder, arguments["paths"] = _store_for(arguments["paths"], store)
    is_stored = folder and (store or _is_in_use(folder))
    with _stored(folder, **arguments) if folder and is_stored else running(**arguments) as aware:
        click.echo(in_form(aware.briefing(profile=profile), form))


def _stored(
    store: str, paths: tuple[str, ...], config: str | None, max_tokens: int | None, app: App
) -> AbstractContextManager[Awareness]:
    from ambient_awareness.integrations.one_shot import borrowed, one_pass

    settings = _settings(paths, config, app, max_tokens)
    if not (config or max_tokens or app):
        return borrowed(store, paths, _ONE_SHOT_WAIT, settings)
    return one_pass(store, paths, settings, _ONE_SHOT_WAIT, app.awareness)


@click.command()
@options.paths
@options.text_or_json
@options.config
@options.app
@options.store
def status(form: str, store: str | None, **arguments: Any) -> None:
    """Poll every source once, and show how each did, then the daemon and each agent's hook."""
    from ambient_awareness.hooks import setup
    from ambient_awareness.renderers.escaping import legible

    with running(**arguments) as aware:
        found: dict[str, Any] = dict(aware.status())
    project = options.project_of(arguments["paths"])
    folder = options.store_or_default(store, project)
    found |= {"daemon": daemon_status(folder), "agents": setup.status(project, folder)}
    lines = [*_status_lines(found), f"daemon: {daemon_line(found['daemon'])}"]
    lines += [legible(each, 500) for each in setup.status_lines(found["agents"])]
    click.echo(options.as_json(found) if form == "json" else "\n".join(lines))


def _status_lines(status: Mapping[str, Any]) -> Iterator[str]:
    from ambient_awareness.renderers.escaping import legible

    width = max(map(len, status["sources"]), default=0)
    for name, source in status["sources"].items():
        age = "" if source["age_s"] is None else f"read {source['age_s']:.0f}s ago "
        error = legible(source["error"] or "", 300)
        row = f"{legible(name):{width}}  {source['state']:11}  {age}{error}"
        yield row.rstrip() + (f" ({legible(source['note'], 300)})" if source["note"] else "")
    for name, fault in status["faults"].items():
        if not name.startswith("source "):
            yield f"{legible(name)}: {legible(fault, 300)}"
    yield f"sections: {', '.join(status['populated'])}"
    yield f"ticks: {status['ticks']}, ignored: {status['ignored']}, dropped: {status['dropped']}"


@click.command()
@options.paths
@options.max_tokens
@options.config
@options.app
@options.profile
@options.store
def watch(
    paths: tuple[str, ...],
    max_tokens: int | None,
    config: str | None,
    app: App,
    profile: str | None,
    store: str | None,
) -> None:
    """Show the briefing as it changes, until Ctrl-C. In a pipe, print each new one."""
    from ambient_awareness.integrations.watching import Watch

    with suppress(KeyboardInterrupt):
        folder, paths = _store_for(paths, store)
        own = app.awareness(paths, config=_settings(paths, config, app, max_tokens))
        is_plain = not (max_tokens or app)
        about = daemon_link.about(os.path.expanduser(paths[0]), config)
        shown = Watch(
            own,
            folder,
            profile,
            may_use_server=is_plain and not config,
            about=about if is_plain and len(paths) == 1 else None,
        )
        with closing(shown.frames()) as frames:
            (_show_live if sys.stdout.isatty() else _print_changes)(frames)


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
        if (recording := aware.status()["recording"]) and (error := recording["error"]):
            raise click.ClickException(f"{file}: {error}")


def _show_live(frames: Iterator[Frame]) -> None:
    from rich.console import Group
    from rich.live import Live
    from rich.panel import Panel
    from rich.text import Text

    first = next(frames)  # What goes wrong at the start is said on the usual screen.
    logging.disable(logging.WARNING)  # Faults are on the screen already.
    with Live(screen=True, auto_refresh=False) as live:
        for frame in chain([first], frames):
            text = Text(frame.text)  # Never markup: the briefing holds outside text.
            text.highlight_regex(r"(?m)^[^:\n\[][^:\n]*:", "bold")
            size = f"{frame.tokens} of {frame.ceiling} tokens"
            sources = Text("\n".join(_status_lines(frame.status)))
            panels = Panel(text, title="Briefing", subtitle=size), Panel(sources, title="Sources")
            live.update(Group(*panels, Text("Ctrl-C to leave", "dim")), refresh=True)


def _print_changes(frames: Iterator[Frame]) -> None:
    shown = None
    for frame in frames:
        if (body := frame.text.partition("\n")[2]) != shown:
            shown = body
            click.echo(frame.text + "\n")
