"""Sections from installed packages. One is loaded only when the config has its table."""

import copy
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ambient_awareness.actors.runtime.faults import describe
from ambient_awareness.config import Config, ConfigError
from ambient_awareness.events.base import did_you_mean
from ambient_awareness.renderers.slots import section_names
from ambient_awareness.state.section import Section

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints

GROUP = "ambient_awareness.sections"


def load_plugins(config: Config, beside: Sequence[Section[Any]] = ()) -> list[Section[Any]]:
    """The sections of each `[plugins.NAME]`, to go `beside` the host's. Raises `ConfigError`."""
    if not config.plugins:
        return []
    from importlib.metadata import entry_points

    offered, sections = entry_points(group=GROUP), list[Section[Any]]()
    for name, table in config.plugins.items():
        try:
            sections += _load(offered, name, copy.deepcopy(dict(table)))
            section_names([*beside, *sections])
        except (Exception, SystemExit) as error:
            raise ConfigError(f"plug-in {name!r}: {describe(error)}", "plugins") from error
    return sections


def _load(offered: "EntryPoints", name: str, table: dict[str, Any]) -> list[Section[Any]]:
    points = list(offered.select(name=name))
    if not points:
        installed = ", ".join(sorted(offered.names)) or "none"
        hint = did_you_mean(name, offered.names) or f" (installed: {installed})"
        raise ConfigError(f"no installed package offers it{hint}")
    if len({point.value for point in points}) > 1:
        raise ConfigError(f"{' and '.join(sorted(each.value for each in points))} both offer it")
    found = points[0].load()
    if callable(found):
        found = found(table)
    elif table:
        raise ConfigError(f"it takes no settings, but its table has {next(iter(table))!r}")
    sections = list(found) if isinstance(found, list | tuple) else [found]
    for each in sections:
        if not isinstance(each, Section):
            raise ConfigError(f"it must give a Section, not {type(each).__name__}")
    return sections
