"""Which built-in sources a config asks for."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from ambient_awareness.actors.sources.base import Source
from ambient_awareness.actors.sources.watching import Watcher
from ambient_awareness.config import Config
from ambient_awareness.events.masking import safe_name

Workspaces = str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None


def label_workspaces(given: Workspaces) -> dict[Path, str]:
    """Each folder with a label that tells it from the others; an only one needs none."""
    if not isinstance(given, os.PathLike | Iterable | None):
        raise TypeError(f"workspace must be a path, several or None, not {type(given).__name__}")
    paths = [given] if isinstance(given, str | os.PathLike) else given or []
    folders = list(dict.fromkeys(Path(path).expanduser().resolve() for path in paths))
    for folder in folders:
        if not folder.is_dir():
            if folder.exists():
                raise NotADirectoryError(f"{folder}: not a folder")
            raise FileNotFoundError(f"{folder}: no such folder")
    if len(folders) == 1:
        return {folders[0]: ""}

    def label(folder: Path) -> str:
        for depth in range(1, len(folder.parts)):
            tail = folder.parts[-depth:]
            if sum(other.parts[-depth:] == tail for other in folders) == 1:
                return "/".join(tail)
        return str(folder)

    return {folder: safe_name(label(folder)[-100:]) for folder in folders}


def builtin_sources(
    config: Config, workspaces: Mapping[Path, str], own: Sequence[Path] = ()
) -> Iterator[Source]:
    every = config.tick_seconds
    if "system" in config.sources:
        from ambient_awareness.actors.sources.system import SystemSource

        yield SystemSource("system", every)
    if "gpu" in config.sources:
        from ambient_awareness.actors.sources.gpu import GpuSource

        yield GpuSource("gpu", every, holders="processes" in config.sources)
    if "processes" in config.sources:
        from ambient_awareness.actors.sources.processes import ProcessesSource

        yield ProcessesSource("processes", every, config.processes)
    if "backends" in config.sources and config.backends:
        from ambient_awareness.actors.sources.backends import BackendsSource

        yield BackendsSource("backends", every, config.backends)
    for path, label in workspaces.items():
        suffix = f"[{label}]" if label else ""
        watcher = Watcher(path, own) if config.watch_files else None
        if "git" in config.sources:
            from ambient_awareness.actors.sources.git import GitSource

            yield GitSource(f"git{suffix}", every, path, config.max_entries, watcher)
        if "files" in config.sources:
            from ambient_awareness.actors.sources.files import FilesSource

            yield FilesSource(f"files{suffix}", every, path, config.max_entries, watcher, own)
