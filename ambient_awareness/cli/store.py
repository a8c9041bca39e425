"""`ambient store`. No error here repeats an argument, which may hold a password."""

import click

from ambient_awareness.cli.wording import one_line

_USAGE = "give `ambient store copy FROM TO`"


class _Group(click.Group):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in self.commands:
            raise click.UsageError(_USAGE)
        return super().resolve_command(ctx, args)


@click.group(cls=_Group)
def store() -> None:
    """Copy a store between a folder and PostgreSQL."""


@store.command()
@click.argument("stores", metavar="FROM TO", nargs=-1)
def copy(stores: tuple[str, ...]) -> None:
    """Copy all of a store that is not in use to an empty one: a folder to a URL, or back."""
    if len(stores) != 2:
        raise click.UsageError(_USAGE)
    from ambient_awareness.actors.store_copy import copy_store

    copied = copy_store(*stores)
    click.echo(one_line(f"Copied {copied.source} to {copied.target}"))
    for name, count in copied.counts.items():
        click.echo(f"  {name}" if count is None else f"  {name}: {count:,}")
    if copied.left:
        click.echo(one_line(f"Not copied, with no place in a database: {', '.join(copied.left)}"))
