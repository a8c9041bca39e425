"""Git's ignore rules, applied folder by folder on the way down a tree."""

import re
from codecs import BOM_UTF8
from dataclasses import replace
from functools import lru_cache
from os.path import join

from ambient_awareness.actors.sources.worktree.config import GitConfig
from ambient_awareness.actors.sources.worktree.layout import Layout
from ambient_awareness.actors.sources.worktree.safe_open import read_optional
from ambient_awareness.actors.sources.worktree.wildcards import wildcard_regex
from ambient_awareness.events.values import Value

_TRAILING_SPACES = re.compile(rb"(\\.)| +$")


class Glob(Value):
    """One pattern. With a slash in it, it is matched against a path, else against a name."""

    regex: re.Pattern[bytes]
    anchored: bool
    folders_only: bool

    def matches(self, path: bytes, is_folder: bool) -> bool:
        if self.folders_only and not is_folder:
            return False
        return bool(self.regex.fullmatch(path if self.anchored else path.rpartition(b"/")[2]))


def compile_glob(pattern: bytes, ignore_case: bool) -> Glob | None:
    """`None` for a malformed pattern, which in git matches nothing."""
    body = pattern.removesuffix(b"/")
    regex = wildcard_regex(body.removeprefix(b"/"), ignore_case)
    return regex and Glob(regex, anchored=b"/" in body, folders_only=body != pattern)


class _RuleFile:
    def __init__(self, text: bytes, ignore_case: bool) -> None:
        self._rules: list[tuple[Glob, bool]] = []
        for line in reversed(text.removeprefix(BOM_UTF8).split(b"\n")):
            line = _TRAILING_SPACES.sub(rb"\1", line.removesuffix(b"\r"))
            if not line or line.startswith(b"#"):
                continue
            if glob := compile_glob(line.removeprefix(b"!"), ignore_case):
                self._rules.append((glob, not line.startswith(b"!")))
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
    def outermost(cls, root: bytes, layout: Layout | None, config: GitConfig) -> "IgnoreRules":
        """The user's and the repository's excludes, which every `.gitignore` overrides."""
        rules = cls(root, config.flag(b"core.ignorecase"))
        excludes = config.user_file(b"core.excludesfile", b"ignore", root)
        rules = rules._with(b"", read_optional(excludes))
        if layout:
            rules = rules._with(b"", read_optional(join(layout.common_dir, b"info/exclude")))
        return rules

    def inside(self, folder: bytes, stored: bytes = b"") -> "IgnoreRules":
        """The rules for the children of `folder`: the root (`b""`), or a child of this one.

        `stored` is the text of its `.gitignore`, when that is not checked out.
        """
        if folder and self.ignores(folder[:-1], True):
            return replace(self, everything=True)
        text = stored or read_optional(join(self.root, folder + b".gitignore"), follow=False)
        return self._with(folder, text)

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

    def _with(self, folder: bytes, text: bytes) -> "IgnoreRules":
        if not text:
            return self
        return replace(self, files=((len(folder), _rule_file(text, self.ignore_case)), *self.files))
