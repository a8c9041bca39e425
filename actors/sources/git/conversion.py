"""What git does to a file before it hashes it. Filters are never run, so they are not applied."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable
from functools import lru_cache
from os.path import join
from typing import Literal

from ambient_awareness.actors.sources.worktree.config import GitConfig, is_set, system_file
from ambient_awareness.actors.sources.worktree.errors import NeedsGit
from ambient_awareness.actors.sources.worktree.ignore import Glob, compile_glob
from ambient_awareness.actors.sources.worktree.layout import Layout
from ambient_awareness.actors.sources.worktree.safe_open import read_optional

LineEnds = Literal["kept", "text", "auto"]
_Rules = list[tuple[Glob, list[bytes]]]
_Macros = dict[bytes, list[bytes]]
_CONTROL = bytes({*range(32), 127} - set(b"\b\t\n\f\r\x1b"))
_OVERLONG = 2048  # Git skips a line of this many bytes.
_PATTERN = re.compile(rb'\s*(?:"((?:[^"\\]|\\.)*)"|(\S+))(.*)')


class Attributes:
    """The `.gitattributes` of a working tree, read when first needed. Good for one pass.

    `stored` gives the text of one that is not checked out, by its path from the root.
    """

    def __init__(self, layout: Layout, config: GitConfig, stored: Callable[[bytes], bytes]) -> None:
        self._stored = stored
        self._root = layout.root
        self._config = config
        self._info = join(layout.common_dir, b"info/attributes")
        self._user = config.user_file(b"core.attributesfile", b"attributes", layout.root)
        self._outer = [] if is_set("GIT_ATTR_NOSYSTEM") else [system_file("gitattributes")]
        self._outer.append(self._user)
        self._files: dict[bytes, tuple[_Rules, _Macros]] = {}

    def filter_name(self, path: bytes) -> bytes | None:
        name = self._of(path).get(b"filter")
        return name if isinstance(name, bytes) else None

    def line_ends(self, path: bytes) -> LineEnds:
        if self._config.get(b"attr.tree"):
            raise NeedsGit("attr.tree says where the attributes are")
        found = self._of(path)
        if found.get(b"ident") is True or found.get(b"working-tree-encoding"):
            raise NeedsGit("a file has the ident or working-tree-encoding attribute")
        text = found.get(b"text")
        text = found.get(b"crlf") if text is None else text
        if text is False:
            return "kept"
        if text == b"auto":
            return "auto"
        if text in (True, b"input") or found.get(b"eol") in (b"lf", b"crlf"):
            return "text"
        return "auto" if self._config.flag(b"core.autocrlf") else "kept"

    def _of(self, path: bytes) -> dict[bytes, bytes | bool | None]:
        cuts = [0, *(at + 1 for at, byte in enumerate(path) if byte == ord("/"))]
        in_tree = [(cut, join(self._root, path[:cut] + b".gitattributes")) for cut in cuts]
        places = [*((0, each) for each in self._outer), *in_tree, (0, self._info)]
        files = [(cut, *self._read(file)) for cut, file in places]
        macros = {b"binary": [b"-text"]}
        for cut, _, defined in files:
            macros |= defined if cut == 0 else {}
        found: dict[bytes, bytes | bool | None] = {}

        def assign(words: list[bytes]) -> None:
            for word in reversed(words):
                name, equals, value = word.lstrip(b"-!").partition(b"=")
                if name not in found:
                    found[name] = {b"-": False, b"!": None}.get(word[:1], value if equals else True)
                    if found[name] is True:
                        assign(macros.get(name, []))

        for cut, rules, _ in reversed(files):
            for glob, words in reversed(rules):
                if glob.matches(path[cut:], False):
                    assign(words)
        return found

    def _read(self, path: bytes) -> tuple[_Rules, _Macros]:
        if path not in self._files:
            outside = path in (*self._outer, self._info)
            text = read_optional(path, follow=outside)
            if not (text or outside):
                text = self._stored(path.removeprefix(join(self._root, b"")))
            self._files[path] = _parse(text, self._config.flag(b"core.ignorecase"))
        return self._files[path]


@lru_cache(maxsize=64)
def _parse(text: bytes, ignore_case: bool) -> tuple[_Rules, _Macros]:
    rules, macros = [], {}
    for line in text.removeprefix(BOM_UTF8).splitlines():
        parts = _PATTERN.match(line) if len(line) < _OVERLONG else None
        if not parts or (parts[2] or b"").startswith((b"#", b"!")):
            continue
        pattern = parts[2] or parts[1].decode("unicode_escape", "replace").encode(
            "latin-1", "replace"
        )
        if pattern.startswith(b"[attr]"):
            macros[pattern.removeprefix(b"[attr]")] = parts[3].split()
        else:
            rules.append((compile_glob(pattern, ignore_case), parts[3].split()))
    return rules, macros


def is_crlf_text(data: bytes) -> bool:
    """Whether `data` has CRLF line ends and is text by git's own guess."""
    pairs = data.count(b"\r\n")
    if not pairs or b"\0" in data or data.count(b"\r") != pairs:
        return False
    printable = len(data.translate(None, _CONTROL + b"\r\n"))
    control = len(data) - len(data.translate(None, _CONTROL)) - data.endswith(b"\x1a")
    return printable >> 7 >= control
