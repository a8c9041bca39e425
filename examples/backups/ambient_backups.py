"""A plug-in that tells a model of late and shrunken backups. See its README."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ambient_awareness import Section, events


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    folder: Path
    pattern: str = "*"
    hours: float = Field(26, gt=0)
    name: str = "Backups"


class Backup(NamedTuple):
    written: float
    size: int
    name: str


class BackupsListed(events.Event):
    """One look at the folder, the newest first. It is sent even when nothing has changed."""

    newest: tuple[Backup, ...]


def section(table: dict[str, Any]) -> Section[BackupsListed | None]:
    """The entry point. It is given the table `[plugins.backups]`."""
    try:
        settings = Settings(**table)
    except ValidationError as error:  # Its own text would repeat the values.
        faults = (f"{each['loc'][0]}: {each['msg']}" for each in error.errors())
        raise ValueError("; ".join(faults)) from None
    folder = settings.folder.expanduser().absolute()

    def look() -> BackupsListed:
        # `glob` would take a folder that cannot be read for an empty one.
        paths = [e for e in folder.iterdir() if e.match(settings.pattern) and e.is_file()]
        found = [Backup(e.stat().st_mtime, e.stat().st_size, e.name) for e in paths]
        return BackupsListed(newest=tuple(sorted(found, reverse=True)[:5]))

    def problems(listed: BackupsListed | None) -> events.Problem | None:
        if listed is None or not (text := _fault(listed, settings.hours)):
            return None
        evidence = "\n".join(
            f"{datetime.fromtimestamp(written, UTC):%Y-%m-%d %H:%M} UTC {_size(size)} {name}"
            for written, size, name in listed.newest
        )
        return events.Problem(key=settings.name.lower(), text=text, evidence=evidence)

    return Section(
        settings.name,
        [BackupsListed],
        initial=None,
        fold=lambda before, listed: listed,
        line=_line,
        types=[Backup],
        source=look,
        every=60,
        problems=problems,
        sample=True,
    )


def _fault(listed: BackupsListed, hours: float) -> str | None:
    if not listed.newest:
        return "there is no backup"
    newest, *older = listed.newest
    if (listed.at or 0) - newest.written > hours * 3600:
        return f"no backup for over {hours:g}h"
    if older and newest.size < older[0].size / 2:
        return "the newest backup is under half the size of the one before"
    return None


def _line(listed: BackupsListed | None, now: float) -> str | None:
    if not (listed and listed.newest):
        return "none" if listed else None
    written, size, name = listed.newest[0]
    minutes = max(0, int(now - written) // 60)
    age = f"{minutes // 60}h" if minutes >= 60 else f"{minutes}m"
    return f"newest {age} ago ({name}, {_size(size)})"


def _size(size: int) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= scale:
            return f"{size / scale:.1f} {unit}"
    return f"{size} bytes"
