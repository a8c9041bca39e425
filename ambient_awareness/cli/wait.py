"""`ambient wait`."""

import click

from ambient_awareness.cli import options
from ambient_awareness.link import folders
from ambient_awareness.link.waiting import NextNews


@click.command()
@click.option(
    "--for", "sections", metavar="SECTION", multiple=True, help="Only its news, such as pr."
)
@click.option(
    "--timeout", type=click.FloatRange(min=0), metavar="SECONDS", help="Exit with 1 after this."
)
@click.option("--user", help="Whose news to wait for.")
@options.profile
@options.config
@options.store
def wait(
    sections: tuple[str, ...],
    timeout: float | None,
    user: str | None,
    profile: str | None,
    config: str | None,
    store: str | None,
) -> int:
    """Wait for news from now on, and print it."""
    from ambient_awareness.service.reaching import for_waiting

    project = folders.project_of()
    reader = {"sections": list(sections) or None, "profile": profile}
    reader |= {} if user is None else {"user": user}
    with for_waiting(folders.find_store(store, project), project, config) as ask:
        waiting = NextNews(ask, reader, timeout)
        click.echo(waiting.opening, err=True)
        while not (news := waiting.wait_a_while()):
            if waiting.is_late:
                click.echo(waiting.closing, err=True)
                return 1
    click.echo(news)
    return 0
