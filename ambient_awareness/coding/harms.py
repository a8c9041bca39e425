"""Which uncommitted files a tool would commit, stash, discard or overwrite.

Only what its words make sure counts. A path that the shell works out names nothing.
"""

import os
from collections.abc import Collection, Iterator, Mapping

from ambient_awareness.coding.calls import Tool
from ambient_awareness.coding.tools.git_commands import GitCommand, git_command, git_in
from ambient_awareness.coding.tools.paths import is_named, joined, with_targets
from ambient_awareness.coding.tools.programs import files_replaced
from ambient_awareness.coding.tools.shell import Simple, commands_of


def may_harm(tool: Tool, cwd: str) -> bool:
    """Quick: whether it changes a repository, or replaces a file that is there."""
    commands = commands_of(tool, cwd)
    replaced = [*tool.get("replaces", ()), *(e for each in commands for e in files_replaced(each))]
    is_there = any("*" in each or os.path.lexists(joined(cwd, each)) for each in replaced)
    return is_there or any(not git.changes_nothing for git in map(git_command, commands) if git)


class Harms:
    """Plays a tool's commands in turn on some files of one checkout.

    `kinds` has what git's status says of each, as `Uncommitted.kinds` gives it.
    """

    def __init__(self, project: str, kinds: Mapping[str, Collection[str]]) -> None:
        self._project = project
        self._staged, self._modified, self._untracked, self._in_new_folder = (
            {path for path in kinds if kind in kinds[path]}
            for kind in ("staged", "modified", "untracked", "in new folder")
        )

    def of(self, tool: Tool, cwd: str) -> dict[str, str]:
        """By path, the first thing that it would do to it."""
        replaced = with_targets(cwd, tool.get("replaces", ()))
        found = dict.fromkeys(self._named(replaced), "overwrite")
        for command in commands_of(tool, cwd):
            for action, paths in self._of_command(command):
                found = dict.fromkeys(paths, action) | found
                if action == "commit":
                    self._staged -= paths
        return found

    def _of_command(self, command: Simple) -> Iterator[tuple[str, set[str]]]:
        action = "delete" if command.program in ("rm", "unlink") else "overwrite"
        yield action, self._named(files_replaced(command))
        git = git_command(command)
        if git and (git.verb, git.action) == ("worktree", "remove") and git.has("-f --force"):
            yield "delete", self._named(with_targets(git.folder, git.operands[1:]))
        if not (git := git_in(command, self._project)) or git.has("-p --patch --interactive"):
            return
        self._follow_index(git)
        if git.verb == "commit":
            yield "commit", self._committed(git)
        elif git.verb == "stash" and git.action in ("", "push", "save"):
            yield "stash", self._stashed(git)
        else:
            yield "discard", self._discarded(git)

    def _follow_index(self, git: GitCommand) -> None:
        if git.verb == "add" and not git.has("-n -N -i --intent-to-add"):
            if git.operands or git.has("-A --all -u --update"):
                new = set() if git.has("-u --update") else self._untracked
                self._staged |= self._selected(git, git.operands, self._modified | new)
        elif git.verb == "reset" and not git.has("--hard --soft"):
            self._staged -= self._selected(git, git.paths, self._staged)
        elif git.verb in ("restore", "rm") and _is_of_the_index_alone(git):
            self._staged -= self._selected(git, git.operands, self._staged)

    def _committed(self, git: GitCommand) -> set[str]:
        if git.operands or git.has("-o --only"):
            named = self._selected(git, git.operands, self._tracked) if git.operands else set()
            return named | self._staged if git.has("-i --include") else named
        return self._tracked if git.has("-a --all") else set(self._staged)

    def _stashed(self, git: GitCommand) -> set[str]:
        paths = self._staged if git.has("-S --staged") else self._tracked
        if git.has("-u --include-untracked -a --all"):
            paths = paths | self._untracked
        specs = git.operands[git.operands[:1] == ["push"] :] if git.action != "save" else []
        return self._selected(git, specs, paths)

    def _discarded(self, git: GitCommand) -> set[str]:
        is_forced = git.has("-f --force --discard-changes")
        if git.verb == "reset" or git.has("--abort"):
            aborted = self._staged if git.has("--abort") else set()
            return self._tracked if git.has("--hard") else aborted
        if git.verb == "checkout" and (specs := git.paths):
            paths = self._modified if specs == git.operands else self._tracked
            return self._selected(git, specs, paths)
        if git.verb in ("checkout", "switch"):
            return self._tracked if is_forced else set()
        if git.verb in ("restore", "rm") and git.operands and not _is_of_the_index_alone(git):
            is_of_both = is_forced or git.has("-S --staged -s --source")
            paths = self._tracked if is_of_both else self._modified
            return (
                self._selected(git, git.operands, paths) if git.verb != "rm" or is_forced else set()
            )
        if git.verb == "clean" and is_forced and not git.has("-n -X -i -e --exclude"):
            paths = self._selected(git, git.operands or ["."], self._untracked - self._staged)
            return paths if git.operands or git.has("-d") else paths - self._in_new_folder
        return set()

    @property
    def _tracked(self) -> set[str]:
        return self._staged | self._modified

    def _selected(self, git: GitCommand, specs: list[str], paths: set[str]) -> set[str]:
        return {path for path in paths if git.selects(path, specs, self._project)}

    def _named(self, patterns: list[str]) -> set[str]:
        paths = self._tracked | self._untracked
        return {path for path in paths if is_named(path, patterns)}


def _is_of_the_index_alone(git: GitCommand) -> bool:
    return git.has("--cached") or (git.has("-S --staged") and not git.has("-W --worktree"))
