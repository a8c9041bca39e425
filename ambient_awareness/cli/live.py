"""The commands that look at this machine: `brief`, `status`, `watch` and `record`."""

from __future__ import annotations

import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ambient_awareness.cli import options
from ambient_awareness.cli.app import App
from ambient_awareness.cli.daemon import daemon_line, daemon_status
from ambient_awareness.link import folders
from ambient_awareness.link.daemon import Daemon
from ambient_awareness.link.failures import Absent, Unconfirmed
from ambient_awareness.link.router import Router
from ambient_awareness.link.server import Server

if TYPE_CHECKING:
    from ambient_awareness import Config
    from ambient_awareness.cli.watching import Frame

ONE_SHOT_WAIT = 30


def _settings(
    paths: tuple[str, ...], config: str | None, app: App, max_tokens: int | None = None
) -> Config:
    settings = options.layered(paths or (".",), config, app)
    return settings.changed(max_tokens=max_tokens) if max_tokens else settings


def _store_and_paths(
    paths: tuple[str, ...], store: str | None
) -> tuple[str | None, tuple[str, ...]]:
    """With no path, that is the whole project if it has a store, and else this folder."""
    folder = folders.store_for(paths, store)
    has_store = folder and (store or is_in_use(folder))
    return folder, paths or (folders.project_of() if has_store else ".",)


def _say_if_unwatched(paths: tuple[str, ...], store: str | None) -> None:
    if paths and folders.is_url(folders.store_for(paths, store) or ""):
        click.echo("ambient: a database has its leader's folders, so PATH is not read", err=True)


def is_in_use(store: str) -> bool:
    from ambient_awareness.actors.storage.spool_folders import waiting

    if folders.is_url(store):
        return True
    return bool(os.path.isdir(store) or Server(store).url or waiting(Path(store)))


@click.command()
@options.paths
@options.form
@options.profile
@options.max_tokens
@options.config
@options.app
@options.store
def brief(
    paths: tuple[str, ...],
    form: str,
    profile: str | None,
    max_tokens: int | None,
    config: str | None,
    app: App,
    store: str | None,
) -> None:
    """Print the briefing for this machine and each PATH (default: this folder)."""
    from ambient_awareness.conversation.briefing import in_form
    from ambient_awareness.service.local_pass import one_pass

    # `quick` has asked the server and the daemon, if they can answer with these options.
    _say_if_unwatched(paths, store)
    folder, paths = _store_and_paths(paths, store)
    folder = folder if folder and (store or is_in_use(folder)) else None
    settings = _settings(paths, config, app, max_tokens)
    with one_pass(folder, paths, settings, ONE_SHOT_WAIT, app.awareness) as aware:
        click.echo(in_form(aware.briefing(profile=profile), form))


@click.command()
@options.paths
@options.text_or_json
@options.config
@options.app
@options.store
def status(
    paths: tuple[str, ...], form: str, config: str | None, app: App, store: str | None
) -> None:
    """Show how each source is doing, then the daemon and each agent's hook."""
    from ambient_awareness.hooks.setup.status import agents_lines, agents_status
    from ambient_awareness.renderers.escaping import legible

    def in_a_pass(*_: object) -> dict[str, Any]:
        from ambient_awareness.service.local_pass import one_pass

        with one_pass(database, paths or (".",), settings, ONE_SHOT_WAIT, app.awareness) as aware:
            return dict(aware.status())

    settings = _settings(paths, config, app)
    project, database = folders.project_of(*paths[:1]), None
    folder = folders.find_store(store, project)
    if folders.is_url(folder):  # Hooks and the daemon never use that.
        _say_if_unwatched(paths, database := folder)
        folder = folders.store_of(project)
    daemon = None if app or database else Daemon(folder, paths or (project,), config)
    found: dict[str, Any] = Router(None, daemon, in_a_pass).ask("status", {})
    found |= {"daemon": daemon_status(folder), "agents": agents_status(project, folder)}
    lines = [*_status_lines(found), f"daemon: {daemon_line(found['daemon'])}"]
    found["server"] = server = _server_status(database or folder)
    if server:
        lines.append(legible(f"server: {server['problem'] or server['url']}", 500))
    lines += [legible(each, 500) for each in agents_lines(found["agents"])]
    click.echo(options.as_json(found) if form == "json" else "\n".join(lines))


def _server_status(store: str) -> dict[str, str | None] | None:
    """Hooks, `watch` and `mcp` pass over one that they cannot use, and do not say so."""
    server = Server(store)
    if not (url := server.url):
        return None
    try:
        server.ask("status", {}, is_probe=True)
    except (Absent, Unconfirmed) as failure:
        return {"url": url, "problem": f"{failure}, so hooks and commands go on without it"}
    except ValueError:  # It refuses a token that is held to a profile, which still serves hooks.
        pass
    return {"url": url, "problem": None}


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
    if status["users_lost"]:
        yield f"users lost: {status['users_lost']}"
    if "replicas" in (store := status["store"] or {}):
        yield f"store: {legible(store['path'], 300)}, replicas: {store['replicas']}"


@click.command()
@options.paths
@options.max_tokens
@options.config
@options.app
@options.profile
@options.folder
def watch(
    paths: tuple[str, ...],
    max_tokens: int | None,
    config: str | None,
    app: App,
    profile: str | None,
    store: str | None,
) -> None:
    """Show the briefing as it changes, until Ctrl-C. In a pipe, print each new one."""
    from ambient_awareness.cli.watching import Watch

    with suppress(KeyboardInterrupt):
        folder, paths = _store_and_paths(paths, store)
        folders.only_folder(folder or "", "watch")
        own = app.awareness(paths, config=_settings(paths, config, app, max_tokens))
        server = daemon = None
        if folder and not (max_tokens or app):
            server, daemon = None if config else Server(folder), Daemon(folder, paths, config)
        with closing(Watch(own, folder).frames(server, daemon, profile)) as frames:
            (_show_live if sys.stdout.isatty() else _print_changes)(frames)


@click.command()
@click.argument("file")
@options.paths
@click.option("--duration", metavar="D", help="Stop after 90s, 5m, 1h30m… (default: at Ctrl-C).")
@options.config
@options.app
def record(
    file: str, paths: tuple[str, ...], duration: str | None, config: str | None, app: App
) -> None:
    """Record this machine and each PATH to FILE, for `ambient replay`."""
    from ambient_awareness.state.durations import parse_duration

    seconds = None if duration is None else parse_duration(duration)
    if duration is not None and seconds is None:
        raise click.BadParameter(
            f"{duration!r} is not a duration like 90s", param_hint="--duration"
        )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with app.awareness(paths or ".", config=_settings(paths, config, app), record=file) as aware:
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
            text = Text(frame["text"])  # Never markup: the briefing holds outside text.
            text.highlight_regex(r"(?m)^[^:\n\[][^:\n]*:", "bold")
            size = f"{frame['tokens']} of {frame['ceiling']} tokens"
            sources = Text("\n".join(_status_lines(frame["status"])))
            panels = Panel(text, title="Briefing", subtitle=size), Panel(sources, title="Sources")
            live.update(Group(*panels, Text("Ctrl-C to leave", "dim")), refresh=True)


def _print_changes(frames: Iterator[Frame]) -> None:
    shown = None
    for frame in frames:
        if (body := frame["text"].partition("\n")[2]) != shown:
            shown = body
            click.echo(frame["text"] + "\n")
