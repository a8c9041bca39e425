"""Options that several commands share."""

from __future__ import annotations

import importlib
import os
import sys
from typing import TYPE_CHECKING, Any

import click

from ambient_awareness import discovery

if TYPE_CHECKING:
    from ambient_awareness import Briefing, Section


def _load_app(
    context: click.Context, option: click.Parameter, given: tuple[str, ...]
) -> list[Section[Any]]:
    return [section for each in given for section in _sections_at(each)]


def _sections_at(address: str) -> list[Section[Any]]:
    from ambient_awareness import Section

    module, _, attribute = address.partition(":")
    if not (module and attribute):
        raise click.BadParameter(f"{address!r} is not module:attribute")
    # The current folder may be a workspace, which must not gain a `__pycache__`.
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    sys.path.append(os.getcwd())
    try:
        found = getattr(importlib.import_module(module), attribute)
    except Exception as error:
        raise click.BadParameter(f"{address}: {type(error).__name__}: {error}") from None
    finally:
        sys.dont_write_bytecode = before
    sections = list(found) if isinstance(found, list | tuple) else [found]
    if not all(isinstance(each, Section) for each in sections):
        raise click.BadParameter(f"{address} is not a Section or a list of them")
    return sections


paths = click.argument("paths", metavar="[PATH]...", nargs=-1)
config = click.option("--config", metavar="FILE", help="A TOML file of settings.")
store = click.option("--store", metavar="FOLDER", help="The store (default: this project's).")
max_tokens = click.option(
    "--max-tokens", type=click.IntRange(min=160), metavar="N", help="The briefing's ceiling."
)
app = click.option(
    "--app",
    "extensions",
    metavar="MODULE:ATTRIBUTE",
    multiple=True,
    callback=_load_app,
    help="A Section of your own, or a list of them.",
)
form = click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "telemetry"], case_sensitive=False),
    default="text",
    show_default=True,
)


def store_or_default(given: str | None, path: str = ".") -> str:
    return os.path.expanduser(given or discovery.default_store(path))


def as_json(data: object, *, indent: bool = True) -> str:
    import orjson

    return orjson.dumps(data, option=orjson.OPT_INDENT_2 if indent else 0).decode()


def in_form(briefing: Briefing, form: str, *, indent: bool = True) -> str:
    if form == "json":
        return as_json(briefing.data, indent=indent)
    return briefing.telemetry if form == "telemetry" else briefing.text
