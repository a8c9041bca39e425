"""A workspace's layout in a few words: each name in a small project, else the main folders."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from ambient_awareness.actors.sources.worktree.paths import readable
from ambient_awareness.events.clipping import abridged
from ambient_awareness.events.masking import mask
from ambient_awareness.events.workspace import Outline

# In characters.
_ALL_NAMES = 280
_TOP = 120
_MAIN = 110
_TESTS = 40

_CODE = frozenset(
    b"""py pyx js jsx mjs cjs ts tsx vue svelte go rs java kt scala c h cc cpp hpp cs swift m rb
    php ex exs erl hs ml clj dart lua zig jl r sh sql tf""".split()
)
_KEY_FILE = re.compile(
    r"(readme|agents|claude)(\.\w+)?|(gnu)?makefile|justfile|dockerfile|cmakelists\.txt|gemfile"
    r"|pyproject\.toml|setup\.(py|cfg)|requirements\.txt|manage\.py|package\.json|cargo\.toml"
    r"|go\.mod|pom\.xml|build\.gradle(\.kts)?|(docker-)?compose\.ya?ml",
    re.IGNORECASE,
)
_PAPERWORK = re.compile(
    r"\..*|(licen[cs]e|copying|notice|authors|code.of.conduct|security|manifest|citation).*"
    r"|(unlicense|readme\.[\w-]+\.|contributors|maintainers).*",
    re.IGNORECASE,
)
_AFFIXES = re.compile(r"(test_)?(.+?)((?:[._](?:test|spec))?\.[^.]+)")
_TEST_FOLDER = re.compile(r"_*(tests?|testing|specs?|e2e)_*", re.IGNORECASE)
_SIDE_FOLDER = re.compile(
    r"\..*|vendor(ed)?|third.?party|deps|node_modules|docs?(_src)?|documentation|examples?"
    r"|samples?|bench(es|marks?)?|scripts|dist|build|fixtures|testdata|playground",
    re.IGNORECASE,
)


@dataclass(slots=True)
class _Folder:
    folders: dict[bytes, "_Folder"] = field(default_factory=dict)
    paths: set[bytes] = field(default_factory=set)  # Of the files directly in it.
    files: int = 0  # At any depth, as is the next.
    code: int = 0


class Tree:
    """Follows a listing by its changes. A folder with no file in it is no part of it."""

    def __init__(self) -> None:
        self._top = _Folder()
        self._outline: Outline | None = None

    def change(self, path: bytes, *, is_there: bool) -> None:
        self._outline = None
        *names, name = path.split(b"/")
        step = 1 if is_there else -1
        code = step if _is_code(name) else 0
        folder = self._top
        for each in names:
            folder.files += step
            above, folder = folder, folder.folders.get(each) or _Folder()
            above.folders[each] = folder
            folder.code += code
            if not folder.files + step:
                del above.folders[each]
        folder.files += step
        (folder.paths.add if is_there else folder.paths.discard)(path)

    def outline(self) -> Outline:
        self._outline = self._outline or self._drawn()
        return self._outline

    def _drawn(self) -> Outline:
        top = self._top
        folders = _ranked(top)
        files = sorted(_names(top), key=lambda name: (bool(_PAPERWORK.fullmatch(name)), name))
        key = [name for name in files if _KEY_FILE.fullmatch(name)]
        rest = [name for name in files if not _KEY_FILE.fullmatch(name)]
        if top.files <= _ALL_NAMES // 2:
            parts = [*map(_quoted, key), *(_whole(*each) for each in folders), *_grouped(rest)]
            if _length(parts) <= _ALL_NAMES:
                return Outline(parts=tuple(parts))
        code = [name for name in rest if _is_code(name.encode()) and not name.startswith(".")]
        rooms = _rooms(folders, len(code))
        closed = [(name, each) for name, each in folders if name not in rooms]
        prose = sorted((n for n in rest if n not in code), key=lambda name: name.endswith(".md"))
        telling = [
            *(_closed(name, each) for name, each in closed if not name.startswith(".")),
            *map(_quoted, sorted(code, key=lambda name: "test" in name)),
            *(_quoted(name) for name in prose if not _PAPERWORK.fullmatch(name)),
        ]
        paperwork = [
            *(_closed(name, each) for name, each in closed if name.startswith(".")),
            *(_quoted(name) for name in prose if _PAPERWORK.fullmatch(name) and name[0] != "."),
        ]
        hidden = [_quoted(name) for name in prose if name[0] == "."]
        if len(hidden) == 1:  # Its name is as short as its count.
            paperwork.append(hidden.pop())
        spare = max(0, _TOP - _length([*key, *telling])) // (len(rooms) or 1)
        opened = [_described(n, each, rooms[n] + spare) for n, each in folders if n in rooms]
        others = [*telling, *paperwork]
        shown = _within(others, _TOP + _MAIN + _TESTS - _length([*key, *opened]))
        return Outline(parts=(*key, *opened, *shown), more=len(others) - len(shown) + len(hidden))


def _is_code(name: bytes) -> bool:
    return name.rpartition(b".")[2] in _CODE


def _ranked(folder: _Folder) -> list[tuple[str, _Folder]]:
    """The project's own code first, then its tests."""

    def rank(named: tuple[str, _Folder]) -> tuple[bool, bool, int, int, str]:
        name, each = named
        is_aside = bool(_SIDE_FOLDER.fullmatch(name)) or not each.code
        return is_aside, bool(_TEST_FOLDER.fullmatch(name)), -each.code, -each.files, name

    return sorted(((readable(name), each) for name, each in folder.folders.items()), key=rank)


def _rooms(folders: list[tuple[str, _Folder]], code_at_top: int) -> dict[str, int]:
    """The characters that each of the main source and test folders gets."""
    tests = [name for name, _ in folders if _TEST_FOLDER.fullmatch(name)][:1]
    own = [(n, each) for n, each in folders if n not in tests and not _SIDE_FOLDER.fullmatch(n)]
    sizes = {name: each.code for name, each in own if each.code}
    if not (sizes or code_at_top):
        sizes = {name: each.files for name, each in own or folders if name not in tests}
    largest = max([code_at_top, *sizes.values()])
    main = [name for name in list(sizes)[:3] if sizes[name] * 4 >= largest]
    room = _MAIN if tests else _MAIN + _TESTS
    return {name: room // len(main) for name in main} | dict.fromkeys(tests, _TESTS)


def _described(name: str, folder: _Folder, room: int) -> str:
    """All its names if they fit, else its largest folders and a count of the rest."""
    if folder.files <= room // 2 and len(whole := _whole(name, folder)) <= room:
        return whole
    path, folder = _descended(name, folder)
    ranked, room = _ranked(folder), room - len(path) - len("{+00 files}")
    parts = _within([_closed(*each) for each in ranked], room)
    if parts and ranked[0][1].code * 2 > folder.code:  # Like `src/main/java`.
        parts = _within(parts, max(room // 2, len(parts[0]) + 1))
        parts[0] = _described(*ranked[0], room - _length(parts[1:]))
    left = folder.files - sum(each.files for _, each in ranked[: len(parts)])
    if len(parts) == len(ranked):
        names = sorted(_names(folder), key=lambda name: (name.startswith(("_", ".")), name))
        shown = _within(names, room - _length(parts))
        while (
            len(shown) < len(names)
            and _length([*parts, *_grouped(names[: len(shown) + 1])]) <= room
        ):
            shown = names[: len(shown) + 1]
        if len(shown) * 5 >= len(names):  # A few of many would say little.
            parts, left = parts + _grouped(shown), left - len(shown)
    if not parts:
        return _closed(name, folder, path if room > -len("{+00 files}") else "")
    return _braced(path, [*parts, f"+{left} file{'s' if left > 1 else ''}"] if left else parts)


def _whole(name: str, folder: _Folder) -> str:
    path, folder = _descended(name, folder)
    parts = [*(_whole(*each) for each in _ranked(folder)), *_grouped(sorted(_names(folder)))]
    return _braced(path, parts)


def _braced(path: str, parts: list[str]) -> str:
    return path + (parts[0] if len(parts) == 1 else f"{{{','.join(parts)}}}")


def _closed(name: str, folder: _Folder, path: str = "") -> str:
    return f"{path or _quoted(name) + '/'} ({folder.files})"


def _descended(name: str, folder: _Folder) -> tuple[str, _Folder]:
    """Through folders that hold nothing but one folder."""
    path = f"{_quoted(name)}/"
    while len(folder.folders) == 1 and not folder.paths:
        ((inner, folder),) = folder.folders.items()
        path += f"{_quoted(readable(inner))}/"
    return path, folder


def _names(folder: _Folder) -> list[str]:
    return [readable(path.rpartition(b"/")[2]) for path in folder.paths]


def _grouped(names: Iterable[str]) -> list[str]:
    """Those with one ending share it, as in a shell, and so do those that begin with `test_`."""
    groups: dict[tuple[str, str], list[str]] = {}
    for name in names:
        found = _AFFIXES.fullmatch(name) if name == _quoted(name) else None
        start, stem, end = found.groups("") if found else ("", _quoted(name), "")
        groups.setdefault((start, end), []).append(stem)
    parts = []
    for (start, end), stems in groups.items():
        if end and len(stems) > (1 if start or len(groups) == 1 else 2):
            parts.append(f"{start}{{{','.join(stems)}}}{end}")
        else:
            parts += (start + stem + end for stem in stems)
    return parts


def _quoted(name: str) -> str:
    name = abridged(mask(name), 60)
    return f'"{name}"' if re.search(r"[\s,{}]", name) else name


def _length(parts: Iterable[str]) -> int:
    return sum(len(part) + 1 for part in parts)


def _within(parts: list[str], room: int) -> list[str]:
    for index, part in enumerate(parts):
        if (room := room - len(part) - 1) < 0:
            return parts[:index]
    return parts
