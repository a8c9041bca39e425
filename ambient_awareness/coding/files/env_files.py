"""Which keys of `.env` and its kin changed. No value leaves here."""

import hmac
import json
import os
import re
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from os.path import isfile, join, lexists
from typing import Any

from ambient_awareness.actors.sources.worktree.cache import (
    FileVersions,
    LastValueCache,
    settled_version,
)
from ambient_awareness.actors.sources.worktree.ignore import IgnoreRules
from ambient_awareness.actors.sources.worktree.layout import layout_at
from ambient_awareness.actors.sources.worktree.safe_open import open_regular
from ambient_awareness.actors.sources.worktree.secret_files import env_values, is_env
from ambient_awareness.renderers.escaping import clean, path_end

_COPY = re.compile(r".*(~|\.(sw[a-p]|bak|backup|old|orig|rej|save|tmp)(\..*)?)")
_MOST_FILES, _MOST_KEYS, _MOST_BYTES, _MOST_NAMED = 12, 500, 1 << 18, 8
_MOST_ENTRIES, _MOST_FOLDERS, _WATCHED_FOLDERS = 1000, 100, 12

_Files = dict[str, dict[str, str] | None]  # each key's digest; `None` if the file cannot be read


def env_news(project: str, known: dict[str, Any]) -> tuple[dict[str, str], dict[str, Any]]:
    """Sentences by file, and the `known` for the next call. Any thread; it never raises."""
    salt, before = known.get("salt") or os.urandom(8).hex(), known.get("files", {})
    look = _last(project, salt).get(None, lambda: _look(project, salt), _is_current)[1]
    if known and look == before:
        return {}, known
    # One that is there but was not read stays as it was known.
    now = {name: keys for name, keys in before.items() if lexists(join(project, name))}
    now |= {name: keys for name, keys in look.items() if keys is not None or name not in now}
    if not known:
        return _missing(project), {"salt": salt, "files": now}
    news = {name: _sentence(name, before, now) for name in sorted(before.keys() | now.keys())}
    return {name: text for name, text in news.items() if text}, {"salt": salt, "files": now}


@lru_cache(maxsize=64)
def _last(project: str, salt: str) -> LastValueCache[tuple[FileVersions, _Files]]:
    return LastValueCache()


def _is_current(look: tuple[FileVersions, _Files]) -> bool:
    return look[0].are_current()


def _look(project: str, salt: str) -> tuple[FileVersions, _Files]:
    versions, files = FileVersions(), _Files()
    for name in _find(project, versions):
        versions.note(path := os.fsencode(join(project, name)))
        files[name] = _digests(path, salt, settled_version(path))
    return versions, files


def _find(project: str, versions: FileVersions) -> list[str]:
    """At the top and one folder down. A new file in a folder that is not watched is found late."""
    versions.note(top := os.fsencode(project))
    found, folders = _listing(top, settled_version(top))
    for place, folder in enumerate(folders[:_MOST_FOLDERS]):
        path = os.fsencode(join(project, folder))
        if place < _WATCHED_FOLDERS:
            versions.note(path)
        if not lexists(join(path, b".git")):  # That is another checkout.
            found = found + [f"{folder}/{n}" for n in _listing(path, settled_version(path))[0]]
    return found[:_MOST_FILES]


@lru_cache(maxsize=512)
def _listing(folder: bytes, version: object) -> tuple[list[str], list[str]]:
    """Its env files, and its folders. In a very full one, only the usual names are tried."""
    path, entries = os.fsdecode(folder), []
    with suppress(OSError), os.scandir(path) as scan:
        entries = [(e.name, e.is_dir(follow_symlinks=False)) for e in islice(scan, _MOST_ENTRIES)]
    if len(entries) == _MOST_ENTRIES:
        entries = [(name, False) for name in (".env", ".env.local", ".envrc")]
    entries = sorted(each for each in entries if each[0].isprintable())  # JSON must hold them.
    names = (name for name, _ in entries if is_env(name) and not _COPY.fullmatch(name))
    folders = [name for name, is_folder in entries if is_folder and not name.startswith(".")]
    return [name for name in names if isfile(join(path, name))], folders


@lru_cache(maxsize=128)
def _digests(path: bytes, salt: str, version: object) -> dict[str, str] | None:
    try:
        with open_regular(path) as file:
            data = file.read(_MOST_BYTES + 1)
    except OSError:
        return None
    if len(data) > _MOST_BYTES:
        return None
    values = env_values(data.decode(json.detect_encoding(data), "backslashreplace"))
    # Two bytes miss one change in 65,536, and fit countless values.
    return {
        key: hmac.digest(salt.encode(), f"{key}={values[key]}".encode(), "sha256")[:2].hex()
        for key in sorted(values)[:_MOST_KEYS]
    }


def _sentence(name: str, before: _Files, now: _Files) -> str:
    shown, old, new = path_end(name, 80), before.get(name), now.get(name)
    if name not in now:
        return f"{shown} was removed"
    if name not in before:
        return f"{shown} was created" + (f", with {_named(list(new))}" if new else "")
    if old is None or new is None:
        return ""
    changed = [key for key in new if old.get(key, new[key]) != new[key]]
    groups = (
        (changed, "has a new value" if len(changed) == 1 else "have new values"),
        ([key for key in new if key not in old], "added"),
        ([key for key in old if key not in new], "removed"),
    )
    parts = "; ".join(f"{_named(keys)} {what}" for keys, what in groups if keys)
    return parts and f"{shown} changed: {parts}"


def _named(keys: list[str]) -> str:
    rest = f" and {len(keys) - _MOST_NAMED} more" if len(keys) > _MOST_NAMED else ""
    return ", ".join(map(clean, keys[:_MOST_NAMED])) + rest


def _missing(project: str) -> dict[str, str]:
    """What a linked worktree lacks because git ignores it."""
    news = {}
    with suppress(Exception):  # as for a broken repository
        layout = layout_at(os.fsencode(project))
        main = layout and layout_at(os.path.dirname(layout.common_dir))
        if layout and main and main.git_dir == layout.common_dir != layout.git_dir:
            rules = IgnoreRules.outermost(main.root, main)
            for name in _find(os.fsdecode(main.root), FileVersions()):
                path, shown = os.fsencode(name), path_end(name, 80)
                folder = path[: path.rfind(b"/") + 1]
                is_lacked = lexists(join(layout.root, folder)) and not lexists(join(project, name))
                if is_lacked and rules.down_to(folder).ignores(path, False):
                    news[name] = f"This worktree has no {shown}, which the main checkout has"
    return news
