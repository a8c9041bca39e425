"""What a tool's input says that the tool does. Only that is taken for the agent's own doing."""

import json
import math
import os
import re
import zlib
from contextlib import suppress
from dataclasses import dataclass, field, fields
from itertools import pairwise
from typing import Any

from ambient_awareness.coding.calls import Tool
from ambient_awareness.coding.tools import programs
from ambient_awareness.coding.tools.git_commands import CAUSES, GitCommand, git_command
from ambient_awareness.coding.tools.paths import (
    is_named,
    is_under,
    resolved,
    with_slashes,
    with_targets,
)
from ambient_awareness.coding.tools.scripts import script_of
from ambient_awareness.coding.tools.shell import Simple, commands_in
from ambient_awareness.renderers.git_changes import is_manifest
from ambient_awareness.state.by_user import owned
from ambient_awareness.state.core.news_log import Item

_MAX_PATHS = 200
_MAX_SCRIPTS = 5
_UNFINISHED_LASTS = 3  # Seconds. After that, a tool may have been refused.
_EMITTED = ("notes", "tasks", "goals")
_IS_EXPANDED = re.compile(r"[${]")


@dataclass
class Claim:
    """One call of a tool. It is kept as JSON, so it holds no command line."""

    id: str
    start: float
    is_timed: bool  # Whether `start` is the tool's own, and all before it had been seen.
    cwd: str | None = None  # Where it began. `None` until its input has been read.
    end: float | None = None
    seen: float | None = None  # When all that it did had been seen.
    paths: list[str] = field(default_factory=list)  # Absolute. Each stands for all under it.
    folders: list[str] = field(default_factory=list)  # Those in which it may write any file.
    verbs: list[str] = field(default_factory=list)  # Of git, that change something.
    sections: list[str] = field(default_factory=list)  # Others whose news is its own.
    tasks: list[str] = field(default_factory=list)  # Those that it runs under `ambient run`.
    tree: str | None = None  # The project, if git rewrites its files.
    how: str = ""  # That git command, in short.
    is_open_ended: bool = False  # It runs something that may do anything.
    runs_checks: bool = False  # Tests or linters, during which others have time to edit.
    only_formats: bool = False  # All that it runs of unknown programs is formatters and their like.
    manages_packages: bool = False
    outputs: list[str] = field(default_factory=list)  # Those of its paths that it redirects to.
    is_background: bool = False  # Some of it goes on after its end.
    behind: list[str] = field(default_factory=list)  # Lines that had changed before it began.
    emitted: list[int] = field(default_factory=list)  # Checksums of what `ambient emit` names.
    is_announced: bool = True  # Whether a hook ran before it.
    has_lapsed: bool = False  # Its end is overdue, so it may have been refused.
    lapsed_at: float = 0.0  # When its turn was over, if it had reported no end by then.
    withheld: list[str] = field(default_factory=list)  # News left out as its own before its end.
    is_edit: bool = False  # As against a command.

    @classmethod
    def load(cls, data: dict[str, Any]) -> "Claim":
        return cls(**{each.name: data[each.name] for each in fields(cls) if each.name in data})

    def dump(self) -> dict[str, Any]:
        """Without what is empty by default, as every hook carries each claim twice."""
        kept = ("id", "start", "is_timed", "is_announced")
        return {name: value for name, value in vars(self).items() if value or name in kept}

    def read(self, tool: Tool, cwd: str, project: str) -> None:
        """It is read again at its end, when its files are there and more of it may be known."""
        self.cwd, self.is_edit = cwd, "command" not in tool
        self.is_open_ended = tool.get("is_opaque", False)
        self.paths += with_targets(cwd, tool.get("edits", ()))
        if "command" in tool:
            self._read_line(tool["command"], cwd, project)
        self.outputs = sorted(set(self.outputs))[:_MAX_PATHS]
        self.paths = list(dict.fromkeys(self.paths + self.outputs))[-_MAX_PATHS:]
        self.verbs, self.sections = sorted(set(self.verbs)), sorted(set(self.sections))
        self.folders = sorted(set(self.folders))[:_MAX_PATHS]

    def _read_line(self, line: str, cwd: str, project: str) -> None:
        if (commands := commands_in(line, cwd)) is None:
            self.is_open_ended = True
            return
        commands = [each.unwrapped() for each in commands]
        scripts = [(each, script) for each in commands if (script := script_of(each))][
            :_MAX_SCRIPTS
        ]
        for command, script in (each for each in scripts if each[1].is_shell):
            commands += (e.unwrapped() for e in commands_in(script.text, command.folder) or ())
        writers, rest = [], []
        for command in commands:
            self.is_background |= command.is_background
            self.outputs += (resolved(command.folder, each) for each in command.writes)
            is_known = self._read_command(command, project)
            is_expanded = any(
                map(_IS_EXPANDED.search, [command.folder[len(cwd) :], *command.writes])
            )
            self.is_open_ended |= is_expanded or not is_known
            if not is_known and programs.only_checks(command):
                self.runs_checks = True
                rest.append(command)
            elif is_expanded or not (is_known or command.program in ("git", "gh", "ambient")):
                self.manages_packages |= programs.manages_packages(command)
                writers.append(command)
            elif command.program in ("cd", "git"):
                rest.append(command)
        if writers:
            self.only_formats = all(map(programs.rewrites, writers))
            text = " ".join([line, *(script.text for _, script in scripts)])
            run = {script.path for _, script in scripts}
            for path in programs.mentions(text, writers, rest, project) - run:
                (self.folders if os.path.isdir(path) else self.paths).append(path)

    def _read_command(self, command: Simple, project: str) -> bool:
        """Whether all that it does is known."""
        arguments = command.words[1:]
        if command.program == "git":
            return not (git := git_command(command)) or self._read_git(git, project)
        if command.program == "ambient":
            return self._read_ambient(arguments)
        if command.program == "gh" and arguments[:2] == ["pr", "checkout"]:
            return self._read_git(GitCommand("checkout", frozenset(), [], project), project)
        if command.program in ("kill", "pkill", "killall"):
            self.sections.append("listening")
        written = programs.files_written(command)
        self.paths += written or ()
        return written is not None

    def _read_ambient(self, arguments: list[str]) -> bool:
        if arguments[:1] == ["emit"]:
            values = _emitted_values(arguments[1:])
            self.emitted += map(_checksum, values[:_MAX_PATHS])
            self.sections += ["tests"] if "tests_ran" in values else []
        if arguments[:1] != ["run"]:
            return True
        words = [part for word in arguments for part in word.split("=", word.startswith("--"))]
        self.tasks += [name for option, name in pairwise(words) if option == "--name"][:1]
        self.sections.append("tests")
        return False

    def _read_git(self, git: GitCommand, project: str) -> bool:
        if git.changes_nothing:
            return True
        if not is_under(git.folder, project):
            return False
        self.verbs.append(git.verb)
        if git.rewrites_files:
            self.tree, self.how = project, git.summary
            self.folders += [project] if git.leaves_changes else []
        return git.verb != "bisect" or git.action != "run"

    def lapse(self, now: float) -> None:
        """Its turn is over with no word of its end, so it was refused, or ended unannounced."""
        self.end, self.seen, self.is_open_ended = self.until, self.until, False
        self.has_lapsed, self.lapsed_at = True, now

    @property
    def until(self) -> float:
        return self.start + _UNFINISHED_LASTS if self.end is None else self.end

    @property
    def seen_until(self) -> float:
        """What it did may be reported after it has ended, until a hook has read the workspace."""
        return self.until if self.end is None else self.seen or math.inf

    @property
    def may_write(self) -> bool:
        return bool(self.paths or self.verbs or self.is_open_ended)

    def names_file(self, path: str) -> bool:
        is_its_manifest = self.manages_packages and is_manifest(with_slashes(path))
        return is_its_manifest or is_named(path, self.paths)

    def reaches_file(self, path: str, *, is_dirty: bool) -> bool:
        """Most git commands leave what they write clean, so a dirty file is somebody's edit."""
        is_by_git = self.tree and is_under(path, self.tree) and not is_dirty
        return bool(is_by_git) or is_named(path, self.folders)

    def has_caused(self, item: Item) -> bool:
        is_then = self.start <= item.at <= self.seen_until
        return is_then and self.names_news(item.section, item.subject, item.text)

    def names_news(self, section: str, subject: str, text: str) -> bool:
        """None claims conflict markers, as an agent that staged them cannot have known."""
        if section == "tasks" and subject[1:] in (owned(name, None) for name in self.tasks):
            return True
        if section in _EMITTED:
            name = text if section == "notes" else subject[1:].removeprefix(owned("", None))
            return _checksum(name) in self.emitted
        if section != "git":
            return section in self.sections
        causes = CAUSES.get(subject[1:].partition(" ")[0], frozenset())
        return not causes.isdisjoint(self.verbs) and not text.startswith("conflict markers staged")

    @property
    def lines(self) -> set[str]:
        """The sections whose lines only repeat to the agent what it did."""
        sections = {*self.sections, *(_EMITTED if self.emitted else ())}
        if self.paths or self.folders or self.verbs:
            layout = ["here"] if self.is_timed else []  # Else it may never have been sent.
            return {"git", "commits", "tests", "tasks", "run", *layout, *sections}
        of_its_output = ["git", "here"] if self.is_open_ended and self.is_timed else []
        return {*sections, *of_its_output, *(["tasks"] if self.tasks else [])}


def _emitted_values(words: list[str]) -> list[str]:
    """Those of `FIELD=VALUE` words, and the strings of any JSON."""
    values = [word.partition("=")[2] or word for word in words]
    for quoted in re.findall(r'"(?:[^"\\]|\\.)*"', " ".join(words)):
        with suppress(ValueError):
            values.append(json.loads(quoted))
    return values


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))
