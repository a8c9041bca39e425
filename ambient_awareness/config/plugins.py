"""Sections from installed packages. One is loaded only when the config has its table."""

import copy
from collections.abc import Iterable, Sequence
from importlib.metadata import EntryPoints, entry_points
from pathlib import Path
from typing import Any

from ambient_awareness.config.loading import Config, ConfigError
from ambient_awareness.events import Tick
from ambient_awareness.events.annotations import signature_of
from ambient_awareness.events.base import did_you_mean
from ambient_awareness.events.log import describe
from ambient_awareness.events.masking import safe_name
from ambient_awareness.renderers.slots import section_names
from ambient_awareness.state.people.section import Section

GROUP = "ambient_awareness.sections"
STAND_IN = "plug-in "  # How the section in place of one that cannot be loaded begins its name.


def load_plugins(
    config: Config,
    beside: Sequence[Section[Any]] = (),
    workspaces: Iterable[Path] = (),
    *,
    lenient: bool = False,
) -> list[Section[Any]]:
    """The sections of each `[plugins.NAME]`, to go `beside` the host's. Raises `ConfigError`.

    With `lenient`, one that cannot be loaded is a source that fails, which the briefing names.
    """
    if not config.plugins:
        return []
    offered, sections = entry_points(group=GROUP), list[Section[Any]]()
    workspace = next(iter(workspaces), None)
    for name, table in config.plugins.items():
        try:
            loaded = _load(offered, name, copy.deepcopy(dict(table)), workspace)
            section_names([*beside, *sections, *loaded])
        except (Exception, SystemExit) as error:
            if not lenient:
                raise ConfigError(f"plug-in {name!r}: {describe(error)}", "plugins") from error
            loaded = [_stand_in(name, describe(error))]
        sections += loaded
    return sections


def _stand_in(name: str, cause: str) -> Section[None]:
    def fail() -> None:
        raise ConfigError(cause)

    label = f"{STAND_IN}{safe_name(name)}"[:40]
    return Section(label, [Tick], None, lambda *_: None, lambda *_: None, source=fail)


def _load(
    offered: EntryPoints, name: str, table: dict[str, Any], workspace: Path | None
) -> list[Section[Any]]:
    points = list(offered.select(name=name))
    if not points:
        installed = ", ".join(sorted(offered.names)) or "none"
        hint = did_you_mean(name, offered.names) or f" (installed: {installed})"
        raise ConfigError(f"no installed package offers it{hint}")
    if len({point.value for point in points}) > 1:
        raise ConfigError(f"{' and '.join(sorted(each.value for each in points))} both offer it")
    found = points[0].load()
    if callable(found):
        wants_workspace = "workspace" in signature_of(found).parameters
        found = found(table, workspace=workspace) if wants_workspace else found(table)
    elif table:
        raise ConfigError(f"it takes no settings, but its table has {next(iter(table))!r}")
    sections = list(found) if isinstance(found, list | tuple) else [found]
    for each in sections:
        if not isinstance(each, Section):
            raise ConfigError(f"it must give a Section, not {type(each).__name__}")
    return sections
