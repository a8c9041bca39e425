"""`ambient explain`."""

from typing import Any

import click

from ambient_awareness.cli import options
from ambient_awareness.cli.app import App
from ambient_awareness.cli.live import ONE_SHOT_WAIT, is_in_use
from ambient_awareness.link import folders
from ambient_awareness.link.router import Router, daemon_of
from ambient_awareness.link.server import Server


@click.command()
@click.argument("key", default="")
@click.option("--user", help="Whose private problem it is.")
@options.config
@options.app
@options.store
def explain(key: str, user: str | None, config: str | None, app: App, store: str | None) -> None:
    """Print the evidence on a problem. KEY may be a word of it (default: the worst problem)."""
    project = folders.project_of()
    folder = folders.find_store(store, project)

    def in_a_pass(name: str, arguments: dict[str, Any]) -> Any:
        from ambient_awareness.service.local_pass import one_pass
        from ambient_awareness.service.operations import Operations

        settings = options.layered((project,), config, app)
        used = folder if store or is_in_use(folder) else None
        with one_pass(used, (project,), settings, ONE_SHOT_WAIT, app.awareness) as aware:
            return Operations(aware).call(name, arguments)

    router = Router(Server(folder), daemon_of(folder, (project,), config), in_a_pass)
    answer = router.ask("explain", {"key": key} | ({} if user is None else {"user": user}))
    for each in router.passed_over:
        click.echo(f"ambient: {each}", err=True)
    click.echo(answer["text"])
