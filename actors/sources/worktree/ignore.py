"""Git's ignore rules, applied folder by folder on the way down a tree."""

from codecs import BOM_UTF8
from dataclasses import replace
from functools import lru_cache
from os.path import join
from typing import NamedTuple

from ambient_awareness.actors.sources.worktree.config import GitConfig, config_or_fallback
from ambient_awareness.actors.sources.worktree.layout import Layout
from ambient_awareness.actors.sources.worktree.safe_open import read_optional
from ambient_awareness.actors.sources.worktree.wildcards import wildcard_matches
from ambient_awareness.events.values import Value

_AS_STARS = bytes.maketrans(b"[]?\\", b"****")


class Glob(NamedTuple):
    """One pattern. With a slash in it, it is matched against a path, else against a name."""

    pattern: bytes
    start: bytes  # What a match starts with, holds and ends with. Most are thus never compiled.
    middle: bytes
    end: bytes
    anchored: bool
    folders_only: bool
    ignore_case: bool

    def matches(self, path: bytes, is_folder: bool) -> bool:
        if self.folders_only and not is_folder:
            return False
        text = path if self.anchored else path.rpartition(b"/")[2]
        text = text.lower() if self.ignore_case else text
        could = self.middle in text and text.startswith(self.start) and text.endswith(self.end)
        return could and wildcard_matches(self.pattern, text, self.ignore_case)


def compile_glob(line: bytes, ignore_case: bool) -> Glob:
    body = line.removesuffix(b"/")
    pattern = body.removeprefix(b"/")
    cased = pattern.lower() if ignore_case else pattern
    plain = cased.translate(_AS_STARS)
    start = plain.partition(b"*")[0]
    end = plain.rpartition(b"*")[2].removeprefix(b"/")  # The slash of `**/` may match nothing.
    unbracketed = cased.partition(b"[")[0] + b"*" + cased.rpartition(b"]")[2]
    middle = max(unbracketed.translate(_AS_STARS).replace(b"/", b"*").split(b"*"), key=len)
    return Glob(pattern, start, middle, end, b"/" in body, body != line, ignore_case)


def _trimmed(line: bytes) -> bytes:
    """Git reads a line up to a NUL, and drops the spaces at its end that are not escaped."""
    line = line.removesuffix(b"\r").partition(b"\0")[0]
    bare = line.rstrip(b" ")
    backslashes = len(bare) - len(bare.rstrip(b"\\"))
    return line[: len(bare) + backslashes % 2]


class _RuleFile:
    def __init__(self, text: bytes, ignore_case: bool) -> None:
        lines = dict.fromkeys(reversed(text.removeprefix(BOM_UTF8).split(b"\n")))
        self._rules = [
            (compile_glob(line.removeprefix(b"!"), ignore_case), not line.startswith(b"!"))
            for line in map(_trimmed, lines)
            if line and not line.startswith(b"#")
        ]
        # A pass asks what the last pass asked, so an unchanged tree runs no pattern at all.
        self.verdict = lru_cache(maxsize=16_384)(self._verdict)

    def _verdict(self, path: bytes, is_folder: bool) -> bool | None:
        for glob, ignored in self._rules:
            if glob.matches(path, is_folder):
                return ignored
        return None


_rule_file = lru_cache(maxsize=256)(_RuleFile)


class IgnoreRules(Value):
    """The rules in force in one folder. Paths are relative to `root`; a folder's ends in `/`."""

    root: bytes
    ignore_case: bool
    files: tuple[tuple[int, _RuleFile], ...] = ()  # strongest first, with its folder's length
    everything: bool = False

    @classmethod
    def outermost(
        cls, root: bytes, layout: Layout | None, config: GitConfig | None = None
    ) -> "IgnoreRules":
        """The user's and the repository's excludes, which every `.gitignore` overrides."""
        config = config or config_or_fallback(layout)
        ignore_case = config.flag(b"core.ignorecase")
        paths = [join(layout.common_dir, b"info/exclude")] if layout else []
        paths.append(config.user_file(b"core.excludesfile", b"ignore", root))
        texts = filter(None, map(read_optional, paths))
        return cls(root, ignore_case, tuple((0, _rule_file(text, ignore_case)) for text in texts))

    def inside(self, folder: bytes, stored: bytes = b"") -> "IgnoreRules":
        """The rules for the children of `folder`: the root (`b""`), or a child of this one.

        `stored` is the text of its `.gitignore`, when that is not checked out.
        """
        if folder and self.ignores(folder[:-1], True):
            return replace(self, everything=True)
        text = stored or read_optional(join(self.root, folder + b".gitignore"), follow=False)
        if not text:
            return self
        return replace(self, files=((len(folder), _rule_file(text, self.ignore_case)), *self.files))

    def down_to(self, folder: bytes) -> "IgnoreRules":
        """From the outermost rules, those for the children of a folder at any depth."""
        rules, reached = self.inside(b""), b""
        for name in folder.split(b"/")[:-1]:
            reached += name + b"/"
            rules = rules.inside(reached)
        return rules

    def ignores(self, path: bytes, is_folder: bool) -> bool:
        if self.everything:
            return True
        for start, file in self.files:
            verdict = file.verdict(path[start:], is_folder)
            if verdict is not None:
                return verdict
        return False
