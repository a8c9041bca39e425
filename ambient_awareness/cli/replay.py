"""`ambient replay`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from ambient_awareness.cli import options

if TYPE_CHECKING:
    from ambient_awareness import Section
    from ambient_awareness.events import Event


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@options.form
@click.option(
    "--events", "show_events", is_flag=True, help="Print every event, decisions too, as JSON Lines."
)
@click.option("--user", default="default", help="Whose briefing to print.")
@options.app
def replay(
    files: tuple[str, ...], form: str, show_events: bool, user: str, extensions: list[Section[Any]]
) -> int:
    """Play each scenario FILE, check its expectations and print its last briefing."""
    from ambient_awareness import scenarios

    failed = 0
    for file in files:
        result = scenarios.replay(
            file, extensions=extensions, on_event=_print if show_events else None
        )
        for note in (*result.warnings, *result.failures):
            click.echo(note, err=True)
        if result.checked:
            click.echo(
                f"{file}: {result.checked - result.failed} of {result.checked} expectations met",
                err=True,
            )
        if not show_events:
            click.echo(options.in_form(result.briefing(user), form, indent=len(files) == 1))
        failed += result.failed
    return 1 if failed else 0


def _print(event: Event) -> None:
    from ambient_awareness.events.codec import to_fields
    from ambient_awareness.renderers.briefing import iso

    print(options.as_json(to_fields(event) | {"at": iso(event.at or 0)}, indent=False))
