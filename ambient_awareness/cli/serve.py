"""`ambient serve`."""

import click

from ambient_awareness.cli import fleet, options
from ambient_awareness.cli.app import App
from ambient_awareness.link.folders import find_store


@click.command()
@options.paths
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    default=8765,
    show_default=True,
    help="0 picks a free one.",
)
@options.store
@click.option(
    "--record", metavar="FILE", help="Also write a recording, with what each turn was told."
)
@fleet.nats
@options.config
@options.app
@options.profile
def serve(
    paths: tuple[str, ...],
    host: str,
    port: int,
    store: str | None,
    record: str | None,
    nats: str | None,
    config: str | None,
    app: App,
    profile: str | None,
) -> None:
    """Serve the briefing for this machine and each PATH over HTTP, with a live page."""
    from ambient_awareness.service.http.running import run

    paths = paths or (".",)
    store = find_store(store, paths[0])
    settings = fleet.with_nats(options.layered(paths, config, app), nats)
    if profile:
        settings = settings.changed(profile=profile)
    aware = app.awareness(paths, config=settings, store=store, record=record)
    run(aware, host, port, lambda line: click.echo(line, err=True))
