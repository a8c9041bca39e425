"""What a tool's input says that the tool does. Only that is taken for the agent's own doing."""

import json
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from glob import iglob
from itertools import dropwhile, pairwise

from ambient_awareness.coding.calls import Tool
from ambient_awareness.coding.shell import Simple, commands_in
from ambient_awareness.state.by_user import owned

_MAX_PATHS = 200
_UNFINISHED_LASTS = 3  # Seconds. After that, a tool may have been refused.


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ONLY_READ = _words(
    """cd pwd ls cat head tail wc grep egrep rg echo printf true false test [ which type diff stat
    file tree du df ps date sleep uniq cut tr nl jq basename dirname realpath export set"""
)
_WRITE_EACH = _words("rm rmdir mv touch tee mkdir truncate unlink")
_WRITE_LAST = _words("cp ln")
# Each with the words of which one makes it write, or with none if it always does.
_FORMATTERS = {
    **dict.fromkeys(("black", "isort", "rustfmt"), _words("")),
    "ruff": _words("format --fix --fix-only"),
    "prettier": _words("--write -w"),
    "eslint": _words("--fix"),
    "gofmt": _words("-w"),
    "clang-format": _words("-i"),
}
_EMITTED = ("notes", "tasks", "goals")
_IS_EXPANDED = re.compile(r"[${]")
_GIT_READS = _words("status diff log show blame grep ls-files rev-parse rev-list describe shortlog")
_GIT_WRITES_FILES = _words(
    """switch checkout restore reset stash merge rebase pull cherry-pick revert am apply clean rm mv
    bisect"""
)
_MOVES_HEAD = _words("commit merge pull rebase reset cherry-pick revert am switch checkout bisect")
# By the first word of a piece of git news' subject, the verbs that cause it. None claims conflict
# markers, as an agent that staged them cannot have known.
_GIT_NEWS = {
    "branch": _words("switch checkout rebase pull bisect branch"),
    "commits": _MOVES_HEAD,
    "moved": _MOVES_HEAD,
    "operation": _MOVES_HEAD,
    "conflicts": _GIT_WRITES_FILES | {"add", "commit"},
    "stash": _words("stash pull rebase merge"),
    "repository": _words("init"),
}


@dataclass
class Claim:
    """One call of a tool. It is kept in the session as JSON, so it holds no command line."""

    id: str
    start: float
    is_timed: bool  # Whether `start` is the tool's own, and all before it had been seen.
    cwd: str | None = None  # Where it began. `None` until its input has been read.
    end: float | None = None
    seen: float | None = None  # When all that it did had been seen.
    paths: list[str] = field(default_factory=list)  # Absolute. Each stands for all under it.
    verbs: list[str] = field(default_factory=list)  # Of git, that change something.
    sections: list[str] = field(default_factory=list)  # Others whose news is its own.
    tasks: list[str] = field(default_factory=list)  # Those that it runs under `ambient run`.
    tree: str | None = None  # The project, if git rewrites its files and nothing unknown runs.
    leaves_changes: bool = False  # Whether git may leave those files modified or untracked.
    is_open_ended: bool = False  # It runs something that may do anything.
    behind: list[str] = field(default_factory=list)  # Lines that had changed before it began.
    emitted: list[int] = field(default_factory=list)  # Checksums of what `ambient emit` names.
    is_announced: bool = True  # Whether a hook ran before it.
    has_lapsed: bool = False  # Its end is overdue, so it may have been refused.
    withheld: list[str] = field(default_factory=list)  # News left out as its own before its end.
    is_edit: bool = False  # As against a command.

    @classmethod
    def of_all_until(cls, time: float) -> "Claim":
        """Makes no news of what happened to files, git and ports up to then."""
        verbs = [verb for causes in _GIT_NEWS.values() for verb in causes]
        return cls("", 0.0, False, "/", time, time, ["/"], verbs, ["listening"])

    def read(self, tool: Tool, cwd: str, project: str) -> None:
        paths = [_resolved(cwd, each) for each in tool.get("edits", ())]
        paths += [os.path.realpath(each) for each in paths if os.path.islink(each)]
        commands = commands_in(tool["command"], cwd) if "command" in tool else []
        self.cwd, self.is_open_ended = cwd, commands is None
        self.is_edit = "command" not in tool
        for command in commands or ():
            written = [_resolved(command.folder, each) for each in command.writes]
            self.is_open_ended |= not self._read_command(_unwrapped(command), project, written)
            self.is_open_ended |= any(_IS_EXPANDED.search(e.removeprefix(cwd)) for e in written)
            paths += written
        if self.is_open_ended:
            self.tree = None
        self.paths = paths[-_MAX_PATHS:]

    def _read_command(self, command: Simple, project: str, paths: list[str]) -> bool:
        """Whether all that it does is known."""
        program, arguments = command.program, command.words[1:]
        named = [_resolved(command.folder, each) for each in arguments if not each.startswith("-")]
        if program == "git":
            return self._read_git(command, project)
        if program == "gh" and arguments[:2] == ["pr", "checkout"]:
            self.verbs.append("checkout")
        elif program == "ambient":
            return self._read_ambient(arguments)
        elif program in _WRITE_EACH | _WRITE_LAST:
            paths += _written(program, named)
            return not re.search(r"[${?]", "".join(arguments))
        elif program == "sed" or (program == "perl" and _is_in_place(arguments)):
            paths += filter(_is_file, named) if _is_in_place(arguments) else ()
            return not _is_in_place(arguments) or (bool(named) and _is_file(named[-1]))
        elif _FORMATTERS.keys() & map(os.path.basename, command.words[:3]):
            paths += filter(_is_file, named) if _is_formatting(command.words) else ()
            return False
        else:
            is_search = program == "find" and not re.search(
                r"-(delete|exec|ok|f[pl])", " ".join(arguments)
            )
            return is_search or program in _ONLY_READ or program in ("", "apply_patch")
        return True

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

    def _read_git(self, command: Simple, project: str) -> bool:
        folder, words = command.folder, iter(command.words[1:])
        for word in words:
            if word in ("-C", "-c"):
                value = next(words, "")
                folder = os.path.join(folder, value) if word == "-C" else folder
            elif not word.startswith("-"):
                rest = list(words)
                if word in _GIT_READS or (word == "stash" and rest[:1] in (["list"], ["show"])):
                    return True
                if not is_under(os.path.realpath(folder), project):
                    return False
                if word != "branch" or not {"-m", "-M", "--move"}.isdisjoint(rest):
                    self.verbs.append(word)
                if _rewrites_files(word, rest):
                    self.tree = project
                    self.leaves_changes |= _leaves_changes(word, rest)
                return word != "bisect" or "run" not in rest
        return True

    def lapse(self) -> None:
        """Its turn is over. A tool with no word of its end was refused, or ended unannounced."""
        if self.end is None:
            self.end, self.seen, self.is_open_ended = self.until, self.until, False
            self.has_lapsed = True

    @property
    def until(self) -> float:
        return self.start + _UNFINISHED_LASTS if self.end is None else self.end

    def names_file(self, path: str, *, is_dirty: bool) -> bool:
        """Most git commands leave what they write clean, so a dirty file is somebody's edit."""
        if self.tree and is_under(path, self.tree) and (self.leaves_changes or not is_dirty):
            return True
        return is_named(path, self.paths)

    def names_news(self, section: str, subject: str, text: str) -> bool:
        if section == "tasks" and subject[1:] in (owned(name, None) for name in self.tasks):
            return True
        if section in _EMITTED:
            name = text if section == "notes" else subject[1:].removeprefix(owned("", None))
            return _checksum(name) in self.emitted
        if section != "git":
            return section in self.sections
        causes = _GIT_NEWS.get(subject[1:].partition(" ")[0], frozenset())
        return not causes.isdisjoint(self.verbs) and not text.startswith("conflict markers staged")

    @property
    def lines(self) -> set[str]:
        """The sections whose lines only repeat to the agent what it did."""
        sections = {*self.sections, *(_EMITTED if self.emitted else ())}
        if not (self.paths or self.verbs):
            return {*sections, *(["tasks"] if self.tasks else [])}
        layout = ["here"] if self.is_timed else []  # Else it may never have been sent.
        return {"git", "commits", "tests", "tasks", "run", *layout, *sections}


def _emitted_values(words: list[str]) -> list[str]:
    """Those of `FIELD=VALUE` words, and the strings of any JSON."""
    values = [word.partition("=")[2] or word for word in words]
    for quoted in re.findall(r'"(?:[^"\\]|\\.)*"', " ".join(words)):
        with suppress(ValueError):
            values.append(json.loads(quoted))
    return values


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


def _rewrites_files(verb: str, arguments: list[str]) -> bool:
    if verb == "reset":
        return not {"--hard", "--merge", "--keep"}.isdisjoint(arguments)
    return verb in _GIT_WRITES_FILES


def _leaves_changes(verb: str, arguments: list[str]) -> bool:
    if verb == "stash":
        return not {"pop", "apply", "branch"}.isdisjoint(arguments[:1])
    if verb == "restore":
        return any(each.startswith(("-s", "--source")) for each in arguments)
    return verb in ("apply", "mv") or "--autostash" in arguments


def is_under(path: str, folder: str) -> bool:
    return f"{path}/".startswith(folder.rstrip("/") + "/")


def is_named(path: str, paths: Iterable[str]) -> bool:
    return any(is_under(path, each) or _matches(path, each) for each in paths)


def _matches(path: str, pattern: str) -> bool:
    """Whether a shell's pattern names it, or a folder above it."""
    names, parts = path.split("/"), pattern.split("/")
    return len(names) >= len(parts) and all(
        name == part or ("*" in part and name[:1] != "." and fnmatchcase(name, part))
        for name, part in zip(names, parts, strict=False)
    )


def _is_file(path: str) -> bool:
    return os.path.isfile(path) or ("*" in path and any(map(os.path.isfile, iglob(path))))


def _is_formatting(words: list[str]) -> bool:
    needed = next(_FORMATTERS[e] for e in map(os.path.basename, words) if e in _FORMATTERS)
    is_dry = not {"--check", "--check-only", "--diff"}.isdisjoint(words)
    return not is_dry and (not needed or not needed.isdisjoint(words))


def _unwrapped(command: Simple) -> Simple:
    """Without a `timeout 20` or an `env A=1` before it."""
    if command.program not in ("timeout", "env"):
        return command
    rest = list(dropwhile(re.compile(r"\d|\w+=").match, command.words[1:]))
    return command._replace(words=rest)


def _resolved(folder: str, path: str) -> str:
    """As the listing has it: a link at its end is not followed."""
    path = os.path.expanduser(path.replace("\0", ""))
    above, name = os.path.split(os.path.normpath(os.path.join(folder, path)))
    return os.path.join(os.path.realpath(above), name)


def _written(program: str, named: list[str]) -> Iterator[str]:
    """Into a folder that is there, only the names that are copied or moved are written."""
    if program in ("mv", *_WRITE_LAST) and len(named) > 1:
        *sources, target = named
        yield from sources if program == "mv" else ()
        inside = (os.path.join(target, os.path.basename(each)) for each in sources)
        yield from inside if os.path.isdir(target) else [target]
    elif program != "mkdir":
        yield from named


def _is_in_place(arguments: list[str]) -> bool:
    return any(re.fullmatch(r"-[a-zA-Z]*i.*|--in-place.*", each) for each in arguments)
