"""`ambient agent`, and the `--nats` option."""

from __future__ import annotations

import signal
import threading
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from ambient_awareness.cli import options
from ambient_awareness.cli.app import App
from ambient_awareness.link.folders import only_folder

if TYPE_CHECKING:
    from ambient_awareness import Config

nats = click.option(
    "--nats", metavar="URL", help="The fleet's NATS server; see `nats` in the config."
)


def with_nats(config: Config, url: str | None, **changes: str | None) -> Config:
    """The config, with what the command line says of NATS laid over it."""
    if not (url or config.nats):
        return config
    given = {key: value for key, value in (changes | {"url": url}).items() if value}
    return config.changed(nats=(vars(config.nats) if config.nats else {}) | given)


@click.command()
@options.paths
@nats
@click.option(
    "--host-name", metavar="NAME", help="This host's name in the fleet (default: its own)."
)
@click.option("--store", metavar="FOLDER", help="Where to keep the state and the spool.")
@options.config
@options.app
def agent(
    paths: tuple[str, ...],
    nats: str | None,
    host_name: str | None,
    config: str | None,
    store: str | None,
    app: App,
) -> None:
    """Watch this machine, and each PATH if any is given, and publish to a fleet."""
    only_folder(store or "", "agent")
    settings = with_nats(options.layered(paths, config, app), nats, role="agent", host=host_name)
    if settings.nats is None:
        raise click.UsageError("give --nats URL, or set `nats` in the config")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), app.awareness(paths, config=settings, store=store):
        click.echo("Watching, and publishing whenever NATS answers; Ctrl-C stops", err=True)
        threading.Event().wait()
