"""What a git command's words say that it does."""

import os
from fnmatch import fnmatchcase
from typing import NamedTuple

from ambient_awareness.coding.tools.paths import is_under, joined, resolved
from ambient_awareness.coding.tools.shell import Simple, words_in
from ambient_awareness.link.folders import project_of

_READS = words_in("status diff log show blame grep ls-files rev-parse rev-list describe shortlog")
_WRITES_FILES = words_in(
    """switch checkout restore reset stash merge rebase pull cherry-pick revert am apply clean rm mv
    bisect"""
)
_MOVES_HEAD = words_in(
    "commit merge pull rebase reset cherry-pick revert am switch checkout bisect"
)
# By the first word of a piece of git news' subject, the verbs that cause it.
CAUSES = {
    "branch": words_in("switch checkout rebase pull bisect branch"),
    "commits": _MOVES_HEAD,
    "moved": _MOVES_HEAD,
    "operation": _MOVES_HEAD,
    "conflicts": _WRITES_FILES | {"add", "commit"},
    "stash": words_in("stash pull rebase merge"),
    "repository": words_in("init"),
}
_WITH_VALUE = {
    "commit": words_in(
        "-m -F -C -c -t --message --file --author --date --fixup --squash --trailer --cleanup"
    ),
    "stash": words_in("-m --message"),
    "restore": words_in("-s --source"),
    "checkout": words_in("-b -B --orphan"),
    "switch": words_in("-c -C --create --orphan"),
    "clean": words_in("-e --exclude"),
}
_EXCLUDING = (":!", ":^", ":(exclude)")


class GitCommand(NamedTuple):
    verb: str
    options: frozenset[str]  # Without their values, and `-am` as `-a` and `-m`.
    operands: list[str]
    folder: str

    def has(self, options: str) -> bool:
        """Any of these."""
        return not self.options.isdisjoint(options.split())

    @property
    def action(self) -> str:
        """That of a verb which has several, as `stash` has."""
        return self.operands[0] if self.operands and not self.has("--") else ""

    @property
    def paths(self) -> list[str]:
        """The operands of a verb whose first one may be a commit."""
        first = "".join(self.operands[:1])
        is_path = "*" in first or first[:1] == ":" or os.path.lexists(resolved(self.folder, first))
        return self.operands if is_path else self.operands[1:]

    @property
    def changes_nothing(self) -> bool:
        if self.verb == "branch":
            return not self.has("-m -M --move")
        is_listing = self.verb == "stash" and self.action in ("list", "show")
        return is_listing or self.verb in _READS or self.has("--dry-run --help")

    @property
    def rewrites_files(self) -> bool:
        if self.verb == "reset":
            return self.has("--hard --merge --keep")
        return self.verb in _WRITES_FILES

    @property
    def leaves_changes(self) -> bool:
        """Whether the files that it writes may be modified or untracked afterwards."""
        if self.verb == "stash":
            return self.action in ("pop", "apply", "branch")
        if self.verb == "restore":
            return self.has("-s --source")
        return self.verb in ("apply", "mv") or self.has("--autostash")

    @property
    def summary(self) -> str:
        """Enough for another agent to know what happened, and nothing that was typed freely."""
        return f"git {self.verb}" + " --hard" * self.has("--hard")

    def selects(self, path: str, pathspecs: list[str], top: str) -> bool:
        """With no pathspec but exclusions, git takes all else."""

        def matches(spec: str) -> bool:
            folder, spec = (top, spec[2:]) if spec.startswith(":/") else (self.folder, spec)
            whole = resolved(folder, spec)
            return is_under(path, whole) or fnmatchcase(path, whole)

        excluded = [s.removeprefix(e) for s in pathspecs for e in _EXCLUDING if s.startswith(e)]
        included = [each for each in pathspecs if not each.startswith(_EXCLUDING)]
        return not any(map(matches, excluded)) and (not included or any(map(matches, included)))


def git_command(command: Simple) -> GitCommand | None:
    if command.program != "git":
        return None
    folder, words = command.folder, iter(command.words[1:])
    for word in words:
        if word in ("-C", "-c"):
            value = next(words, "")
            folder = joined(folder, value) if word == "-C" else folder
        elif not word.startswith("-"):
            return _parsed(word, list(words), os.path.realpath(folder))
    return None


def _parsed(verb: str, arguments: list[str], folder: str) -> GitCommand:
    options, operands, words = set(), list[str](), iter(arguments)
    with_value = _WITH_VALUE.get(verb, frozenset())
    for word in words:
        if word == "--":
            options.add(word)
            operands += words
        elif word.startswith("--"):
            options.add(word.partition("=")[0])
            if word in with_value:
                next(words, "")
        elif word.startswith("-") and word != "-":
            for place, letter in enumerate(word[1:], 2):
                options.add(f"-{letter}")
                if f"-{letter}" in with_value:
                    if place == len(word):
                        next(words, "")
                    break
        else:
            operands.append(word)
    return GitCommand(verb, frozenset(options), operands, folder)


def git_in(command: Simple, project: str) -> GitCommand | None:
    """A git command that changes this repository, and not one inside it or elsewhere."""
    git = git_command(command)
    is_here = git and os.path.isdir(git.folder) and project_of(git.folder) == project
    return git if git and is_here and not git.changes_nothing else None
