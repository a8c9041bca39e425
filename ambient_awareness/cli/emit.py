"""`ambient emit`."""

import json
import sys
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
    name, equals, text = word.partition("=")
    if not (name and equals):
        raise click.UsageError(f"{word!r} is not FIELD=VALUE, as in: ambient emit note text=Hello")
    try:
        value = json.loads(text)
    except ValueError:
        return name, text
    return name, text if value is not None and _is_text_field(kind, name) else value


def _is_text_field(kind: str, name: str) -> bool:
    from ambient_awareness.events.codec import builtin_kinds

    field = getattr(builtin_kinds().get(kind), "__dataclass_fields__", {}).get(name)
    return bool(field and _is_text(field.type))


def _is_text(hint: Any) -> bool:
    from types import UnionType
    from typing import Annotated, Union, get_args, get_origin

    return hint is str or (
        get_origin(hint) in (Annotated, Union, UnionType) and _is_text(get_args(hint)[0])
    )
