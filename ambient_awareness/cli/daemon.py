"""`ambient daemon status` and `ambient daemon stop`."""

import os
from typing import Any

import click

from ambient_awareness.cli import options
from ambient_awareness.cli.wording import one_line
from ambient_awareness.link import daemon_files
from ambient_awareness.link.daemon import Daemon
from ambient_awareness.link.folders import find_store, only_folder

_END_WAIT = 10
path = click.argument("path", default=".", type=click.Path(exists=True, file_okay=False))


@click.group()
def daemon() -> None:
    """The project's background process, which a hook starts."""


@daemon.command()
@path
@options.folder
@options.text_or_json
def status(path: str, store: str | None, form: str) -> None:
    """Say whether it is running. This starts none."""
    found = daemon_status(only_folder(find_store(store, path), "daemon"))
    click.echo(options.as_json(found) if form == "json" else daemon_line(found))


@daemon.command()
@path
@options.folder
@click.option("--all", "is_all", is_flag=True, help="End all of your daemons, in every project.")
def stop(path: str, store: str | None, is_all: bool) -> None:
    """End it, once it has written the store. The next hook starts another."""
    stores = [only_folder(find_store(store, path), "daemon")]
    if is_all:
        from ambient_awareness.service.daemon import crowd

        if store or path != ".":
            raise click.UsageError("--all takes no PATH and no --store")
        stores = sorted({*crowd.stores(), *map(os.path.realpath, stores)})
    running = [each for each in stores if daemon_files.is_locked(each)]
    if failures := [failure for each in running if (failure := _end(each))]:
        raise click.ClickException("; ".join(failures))
    if not running:
        click.echo("not running")
    else:
        click.echo(f"stopped {len(running)}" if is_all else "stopped")


def _end(store: str) -> str | None:
    """Returns why it could not."""
    pid = daemon_files.read_note(store)[0]
    Daemon(store).insist("stop")
    if daemon_files.wait_ended(store, pid, _END_WAIT) or daemon_files.kill(store, pid):
        return None
    return f"the daemon of {store} (pid {pid}) cannot be ended from here"


def daemon_status(store: str) -> dict[str, Any]:
    if reply := Daemon(store).command("status"):
        return {"state": "running" if reply.pop("ready") else "starting", "store": store} | reply
    if daemon_files.is_locked(store):
        return {"state": "not answering", "store": store, "pid": daemon_files.read_note(store)[0]}
    return {"state": "not running", "store": store, "error": daemon_files.start_failure(store)}


def daemon_line(found: dict[str, Any]) -> str:
    line = str(found["state"])
    if "project" in found:
        line += f" for {found['project']}"
    if found.get("pid"):
        line += f", pid {found['pid']}"
    if found["state"] == "running":
        line += (
            f", idle for {found['idle_s']:.0f}s, {'with' if found['holds_store'] else 'without'}"
        )
        line += f" the store {found['store']}"
    if found.get("error"):
        line += f"; the last one could not start: {found['error']}"
    return one_line(line)
