"""Options that several commands share."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from ambient_awareness.cli.app import App
from ambient_awareness.link.folders import project_of

if TYPE_CHECKING:
    from ambient_awareness import Config


paths = click.argument("paths", metavar="[PATH]...", nargs=-1)
config = click.option("--config", metavar="FILE", help="A TOML file of settings.")
store = click.option(
    "--store", metavar="FOLDER|URL", help="The store (default: AMBIENT_STORE, or this project's)."
)
folder = click.option("--store", metavar="FOLDER", help="The store (default: this project's).")
max_tokens = click.option(
    "--max-tokens", type=click.IntRange(min=160), metavar="N", help="The briefing's ceiling."
)
app = click.option(
    "--app",
    metavar="MODULE:ATTRIBUTE",
    multiple=True,
    callback=lambda context, option, addresses: App(addresses),
    help="A Section, a function that is given the Awareness, or a list of them.",
)
form = click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "telemetry"], case_sensitive=False),
    default="text",
    show_default=True,
)
text_or_json = click.option(
    "--format", "form", type=click.Choice(["text", "json"], case_sensitive=False), default="text"
)


def _known_profile(context: click.Context, option: click.Parameter, name: str | None) -> str | None:
    if name is None:
        return None
    from ambient_awareness.renderers.profiles import profile_named

    try:
        return profile_named(name).name
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


profile = click.option(
    "--profile",
    metavar="NAME",
    callback=_known_profile,
    help="Whom the briefing is for: full, coding, ops or customer.",
)


def layered(paths: tuple[str, ...], given: str | None, app: App) -> Config:
    """The config files' settings. The project is that of the first path, and with none is none."""
    from ambient_awareness.config.loading import load_layers
    from ambient_awareness.renderers.slots import section_names

    project = project_of(paths[0]) if paths else None
    return load_layers(project, given, sections=section_names(app.sections))


def as_json(data: object, *, indent: bool = True) -> str:
    import orjson

    return orjson.dumps(data, option=orjson.OPT_INDENT_2 if indent else 0).decode()
