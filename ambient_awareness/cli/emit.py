"""`ambient emit`."""

import json
import sys
from contextlib import suppress
from typing import Any

import click

from ambient_awareness.cli import options
from ambient_awareness.cli.sending import send
from ambient_awareness.link.folders import find_store


@click.command()
@click.argument("words", metavar="[JSON | KIND FIELD=VALUE...]", nargs=-1)
@options.store
def emit(words: tuple[str, ...], store: str | None) -> None:
    """Send an event to the server, the daemon or the store. With no argument, read stdin."""
    if not words and sys.stdin.isatty():
        raise click.UsageError("give an event, as in: ambient emit task name=tests status=passed")
    if note := send(find_store(store), _events(words), must_have_reader=True).note:
        click.echo(f"ambient: {note}", err=True)


def _events(words: tuple[str, ...]) -> list[Any]:
    if words and words != ("-",) and not words[0].lstrip().startswith(("{", "[")):
        return [{"kind": words[0]} | dict(_field(words[0], word) for word in words[1:])]
    try:
        given = json.loads(sys.stdin.buffer.read() if words in ((), ("-",)) else " ".join(words))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"not JSON: {error}") from None
    return given if isinstance(given, list) else [given]


def _field(kind: str, word: str) -> tuple[str, Any]:
    """A value is JSON where it reads as that, unless the field is text, as in `name=2024`."""
    from ambient_awareness.events.codec import builtin_kinds

    name, equals, value = word.partition("=")
    if not (name and equals):
        raise click.UsageError(f"{word!r} is not FIELD=VALUE, as in: ambient emit note text=Hello")
    field = getattr(builtin_kinds().get(kind), "__dataclass_fields__", {}).get(name)
    if value == "null" or not (field and _is_text(field.type)):
        with suppress(ValueError):
            return name, json.loads(value)
    return name, value


def _is_text(hint: Any) -> bool:
    from types import UnionType
    from typing import Annotated, Union, get_args, get_origin

    return hint is str or (
        get_origin(hint) in (Annotated, Union, UnionType) and _is_text(get_args(hint)[0])
    )
