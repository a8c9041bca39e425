"""Configuration, from a `Config`, a dict or a TOML file."""

import dataclasses
import os
import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, Field
from pydantic_core import ErrorDetails

from ambient_awareness.config import files as config_files
from ambient_awareness.config.tables import (
    Alertmanager,
    Backend,
    Calendar,
    Changes,
    Containers,
    Forge,
    Kubernetes,
    Log,
    Nats,
    OrPaths,
    OrUrl,
    Place,
    Watch,
    WeatherService,
    Webhook,
)
from ambient_awareness.events.base import UNKNOWN_KEY, Table, describe, did_you_mean
from ambient_awareness.events.core import Settings
from ambient_awareness.events.fields import Name, Positive
from ambient_awareness.events.frozen import EMPTY, FrozenDict
from ambient_awareness.events.log import warn_once
from ambient_awareness.link.folders import config_layers
from ambient_awareness.renderers.slots import BUILT_IN, check_sections
from ambient_awareness.state.alerts.rules import check_rules
from ambient_awareness.state.model import SUBJECTS

SOURCES = (*(subject.name for subject in SUBJECTS if subject.polled), "calendars")
if TYPE_CHECKING:
    SourceName = str
else:
    SourceName = Literal[SOURCES]
JobName = Literal["consolidation", "decay", "patterns", "facts", "reflection", "research"]
_ANY_CASE = BeforeValidator(lambda name: name.lower() if isinstance(name, str) else name)


class ConfigError(ValueError):
    """The configuration is unusable. `key` names the setting at fault, when one is."""

    def __init__(self, message: str, key: str | None = None) -> None:
        super().__init__(message)
        self.key = key


class Config(Settings, Table):
    """Every key is optional; `docs/configuration.md` lists them."""

    sections: tuple[Annotated[str, _ANY_CASE], ...] | None = None
    sources: tuple[Annotated[SourceName, _ANY_CASE], ...] = SOURCES
    watch_files: bool = True
    daemon: bool = True
    keep_prompts: bool = False
    guard: Annotated[Literal["hold", "ask", "off"], _ANY_CASE] = "hold"
    mute: Annotated[tuple[str, ...], BeforeValidator(config_files.check_mute)] = ()
    record_max_mb: Annotated[float, Field(ge=0.001, le=1e9)] = 64.0
    record_parts: Positive = 8
    remember: bool = True
    max_memories: Positive = 200_000
    jobs: tuple[JobName, ...] = get_args(JobName)
    model_calls_per_day: Annotated[int, Field(ge=0, le=10**9)] = 8
    backends: FrozenDict[Name, OrUrl[Backend]] = EMPTY
    processes: FrozenDict[Name, Watch] = EMPTY
    webhook: OrUrl[Webhook] | None = None
    nats: OrUrl[Nats] | None = None
    places: FrozenDict[Name, Place] = EMPTY
    travel_kmh: Annotated[float, Field(ge=1, le=1000)] = 30.0
    weather: OrUrl[WeatherService] | None = None
    calendars: FrozenDict[Name, Calendar] = dataclasses.field(default=EMPTY, repr=False)
    forge: OrUrl[Forge] | None = None
    logs: FrozenDict[Name, OrPaths[Log]] = EMPTY
    containers: Containers | None = None
    kubernetes: Kubernetes | None = None
    alertmanager: OrUrl[Alertmanager] | None = None
    changes: Changes | None = None
    plugins: FrozenDict[Name, FrozenDict[str, Any]] = dataclasses.field(default=EMPTY, repr=False)

    def __post_init__(self) -> None:
        for fault in check_rules(self.rules):
            raise ConfigError(fault, "rules")

    def _invalid(self, faults: list[ErrorDetails]) -> ValueError:
        # A misspelt key comes first, as it may be why another is missing.
        fault = min(faults, key=lambda each: each["type"] != UNKNOWN_KEY)
        if isinstance(own := fault.get("ctx", {}).get("error"), ConfigError):
            return own
        key, *inner = map(str, fault["loc"])
        message = describe(fault).replace("field", "config key", 1)
        if fault["type"] == UNKNOWN_KEY and inner:
            message += did_you_mean(inner[-1], _keys_in(self.__dataclass_fields__[key].type))
        elif fault["type"] == UNKNOWN_KEY:
            message = f"unknown config key {key!r}{did_you_mean(key, _keys_in(Config))}"
        return ConfigError(message, key)

    def settings(self) -> Settings:
        """The part that goes into the state."""
        return Settings(
            **{each.name: getattr(self, each.name) for each in dataclasses.fields(Settings)}
        )

    def changed(self, **changes: Any) -> "Config":
        return Config(**vars(self) | changes)


def _keys_in(hint: Any) -> list[str]:
    """Those of the table that this type is, or holds."""
    if dataclasses.is_dataclass(hint):
        return [field.name for field in dataclasses.fields(hint)]
    return [key for each in get_args(hint) for key in _keys_in(each)]


ConfigLike = Config | Mapping[str, Any] | str | os.PathLike[str] | None


def load_config(
    config: ConfigLike, base: Config | None = None, sections: Sequence[str] | None = None
) -> Config:
    """Keys left out of a dict or file are those of `base`. `sections` are those that exist."""
    if isinstance(config, str | os.PathLike):
        path = str(Path(config).expanduser())
        try:
            text = config_files.read_text(path)
            table = config_files.parse(path, text)
        except ValueError as error:
            raise ConfigError(str(error)) from None
        return _checked(path, text, table, base, sections)
    if config is None or isinstance(config, Mapping):
        config = Config.from_fields({**(vars(base) if base else {}), **(config or {})})
        for name in SOURCES:
            if getattr(config, name, None) and name not in config.sources:
                warn_once(f"the config key {name!r} has no effect, as 'sources' does not list it")
    elif not isinstance(config, Config):
        raise ConfigError(f"config must be a Config, a dict or a path, not {type(config).__name__}")
    if sections and config.sections and not config.plugins:  # Theirs are known only once loaded.
        try:
            check_sections(config.sections, sections)
        except ValueError as error:
            raise ConfigError(str(error), "sections") from None
    return config


def load_layers(
    project: str | None,
    given: str | None,
    *,
    sections: Sequence[str] | None = None,
    lenient: bool = False,
) -> Config:
    """What a command runs with: the user's file, then the project's, then `given`.

    What is not applied is named on stderr. With `lenient`, so is a bad file, which is passed over.
    """
    known = (*(sections or BUILT_IN), "hosts")
    config = Config()
    table: dict[str, Any] = {}
    for origin, path in config_layers(project, given).items():
        if origin != "given" and not os.path.lexists(path):
            if origin == "user" and os.environ.get("AMBIENT_CONFIG"):
                _warn(f"{path}: no such file, though AMBIENT_CONFIG names it")
            continue
        try:
            if origin == "project":
                text, more = "", _of_project(path, table, [*known, *(config.sections or ())])
            elif lenient and Path(path).is_fifo():
                raise ConfigError(f"{path}: a pipe, which might never end")
            else:
                text = config_files.read_text(path)
                more = config_files.parse(path, text)
            both = config_files.layered(table, more)
            config = _checked(path, text, both, None, known if sections or lenient else None)
            table = both
        except ValueError as error:
            if not lenient:
                raise ConfigError(str(error), getattr(error, "key", None)) from None
            _warn(f"{error} (the file is passed over)")
    return config


def _of_project(path: str, own: dict[str, Any], known: Sequence[str]) -> dict[str, Any]:
    table, notes = config_files.read_project_file(path, own)
    if unknown := set(table.get("sections", ())) - set(known):
        # Another user of the project may have a section that this one lacks.
        table["sections"] = [name for name in table["sections"] if name not in unknown]
        hints = "".join(did_you_mean(name, known) for name in sorted(unknown)[:3])
        hints = hints or f" (there are: {', '.join(dict.fromkeys(known))})"
        notes.append(f"{path}: not applied: {len(unknown)} of its sections{hints}")
    for note in notes:
        _warn(note)
    return table


def _warn(text: str) -> None:
    with suppress(OSError, ValueError):
        print(f"ambient: {text}", file=sys.stderr)


def _checked(
    path: str, text: str, table: dict[str, Any], base: Config | None, sections: Sequence[str] | None
) -> Config:
    """An error names the line of `text` that has the key at fault."""
    try:
        return load_config(table, base, sections)
    except RecursionError:
        raise ConfigError(f"{path}: nested too deeply") from None
    except ConfigError as error:
        starts = re.compile(rf"[\s\[\"']*{re.escape(error.key or '')}\b")
        number = next((n for n, line in enumerate(text.split("\n"), 1) if starts.match(line)), 1)
        raise ConfigError(f"{path}:{number}: {error}", error.key) from None
