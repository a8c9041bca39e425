"""Which built-in sources a config asks for."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from ambient_awareness.actors.sources.base import Source
from ambient_awareness.actors.sources.watching import Watcher
from ambient_awareness.config.loading import SOURCES, Config
from ambient_awareness.events.clipping import tail
from ambient_awareness.events.masking import safe_name
from ambient_awareness.state import State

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
            ending = folder.parts[-depth:]
            if sum(other.parts[-depth:] == ending for other in folders) == 1:
                return "/".join(ending)
        return str(folder)

    return {folder: safe_name(tail(label(folder), 100)) for folder in folders}


class Watched(NamedTuple):
    """`suffix` follows the name of each of its sources. They share its `watcher`."""

    path: Path
    suffix: str
    watcher: Watcher | None


class Users(NamedTuple):
    """For a source that serves one user, who need not be in memory."""

    # The latest state with this user in it, if they exist. Raises `StoreError`.
    state_with: Callable[[str], State] = lambda user: State()
    is_erased: Callable[[str, float], bool] = lambda user, since: False


class Surroundings(NamedTuple):
    """What a subject's `sources` function is given. `own` are the store and the recording."""

    config: Config
    workspaces: Sequence[Watched]
    own: Sequence[Path]
    users: Users = Users()


def builtin_sources(
    config: Config, workspaces: Mapping[Path, str], own: Sequence[Path], users: Users
) -> Iterator[Source]:
    """Those of each subject that is turned on, from the module of its name in this folder."""
    watched = [
        Watched(path, label and f"[{label}]", Watcher(path, own) if config.watch_files else None)
        for path, label in workspaces.items()
    ]
    for subject in SOURCES:
        if subject in config.sources:
            module = import_module(f"{__package__}.{subject}")
            yield from module.sources(Surroundings(config, watched, own, users))
