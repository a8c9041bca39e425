"""The simple commands in a shell's command line. Nothing is run or expanded to find them."""

import os
import re
import shlex
from collections import deque
from itertools import dropwhile, pairwise
from typing import NamedTuple

from ambient_awareness.coding.calls import Tool
from ambient_awareness.coding.tools.paths import joined, program_name, with_slashes

_LONGEST = 100_000
_LONGEST_PATH = 1000
_HERE_DOCUMENT = re.compile(r"(?<!<)<<-?[ \t]*(['\"]?)(\w+)\1")
_QUOTED_OR_COMMENT = re.compile(
    r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|`[^`]*`|(?<![^\s;&|(])#[^\n]*""", re.DOTALL
)
_SUBSTITUTION = re.compile(r"\\.|\$\(([^)]*)|`([^`]*)`?", re.DOTALL)
_OPERATOR = re.compile(r"&>>?|>>|>&|<&|>\||<<<|&&|\|\||\|&|[;&|()<>\n]")
_PUNCTUATION = ";&|()<>\n"
_WRITING = (">", ">>", ">|", "&>", "&>>")
_NOWHERE = ("/dev/null", "$null", "NUL", "nul")
_CMDLETS = {  # Of PowerShell, with the programs that do the same.
    "Get-ChildItem": "ls",
    "Get-Content": "cat",
    "Select-String": "grep",
    "Set-Location": "cd",
    "Write-Output": "echo",
}
_ASSIGNMENT = re.compile(r"\w+=.*", re.DOTALL)


def words_in(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PREFIXES = words_in(
    "{ } ! if then elif else fi while until do done time command builtin exec sudo nohup"
)


class Simple(NamedTuple):
    """`writes` are where its output is sent. `decides` says that its exit code is the line's."""

    words: list[str]
    folder: str
    writes: list[str]
    decides: bool
    settings: tuple[str, ...] = ()  # The `NAME=value` words before it.
    overwrites: tuple[str, ...] = ()  # Those of `writes` that it does not append to.
    is_background: bool = False  # Some of its line goes on after the line has ended.

    @property
    def program(self) -> str:
        name = program_name(self.words[0]) if self.words else ""
        return _CMDLETS.get(name, name)

    @property
    def text(self) -> str:
        return " ".join([self.program, *self.words[1:]])

    @property
    def operands(self) -> list[str]:
        return [each for each in self.words[1:] if not each.startswith("-")]

    def unwrapped(self) -> "Simple":
        """Without a `timeout 20` or an `env A=1` before it."""
        if self.program not in ("timeout", "env"):
            return self
        return self._replace(words=list(dropwhile(re.compile(r"\d|\w+=").match, self.words[1:])))


def commands_in(line: str, folder: str) -> list[Simple] | None:
    """`None` when the line cannot be read."""
    # No shell is given a NUL, or half of a surrogate pair, and no path can hold one.
    line = line.replace("\0", "").encode(errors="replace").decode()
    if len(text := _without_here_documents(line)) > _LONGEST:
        return None
    scripts: list[str] = []
    text = _QUOTED_OR_COMMENT.sub(lambda found: _for_the_lexer(found[0], scripts), text)
    lexer = shlex.shlex(text, posix=True, punctuation_chars=_PUNCTUATION)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        words = list(lexer)
    except ValueError:
        return None
    tokens = [t for w in words for t in ([w] if w.strip(_PUNCTUATION) else _OPERATOR.findall(w))]
    # An `&` that follows no command is PowerShell's way to run one.
    tokens = [t for was, t in pairwise([";", *tokens]) if t != "&" or was not in (";", "&&", "\n")]
    found: list[Simple] = []
    outside: list[str] = []  # The folder around each subshell.
    current, pending, last = Simple([], folder, [], False), iter([*tokens, ";"]), "-"
    for token in pending:
        if token in (*_WRITING, "<", "<<<", ">&", "<&"):
            if current.words and current.words[-1] in ("1", "2"):
                current.words.pop()
            target = next(pending, "")
            if token in _WRITING and target not in _NOWHERE:
                current.writes.append(target)
                if ">>" not in token:
                    current = current._replace(overwrites=(*current.overwrites[-20:], target))
        elif token.strip(_PUNCTUATION):
            if not current.words and _ASSIGNMENT.fullmatch(token):
                current = current._replace(settings=(*current.settings[-20:], token))
            elif current.words or token not in _PREFIXES:
                current.words.append(token)
        else:
            _finish(current._replace(decides=token != "&"), found)
            if current.program in ("cd", "pushd", "popd"):
                folder, last = _entered(current, last), folder
            if token == "(":
                outside.append(folder)
            elif token == ")" and outside:
                folder = outside.pop()
            current = Simple([], folder, [], False)
    # After `a && b` has failed, or `a || b` has passed, nothing says which of them it was.
    is_alone = sum(each.program not in ("cd", "source", ".", "export") for each in found) == 1
    is_alone &= "!" not in tokens
    inner = [each for script in scripts for each in _substituted(script, folder)]
    goes_on = "&" in tokens
    return inner + [
        each._replace(
            decides=each.decides and is_alone, is_background=each.is_background or goes_on
        )
        for each in found
    ]


def _for_the_lexer(piece: str, scripts: list[str]) -> str:
    """Which knows no comments or substitutions, and would take a quoted `>` for an operator."""
    if piece[0] == "#" or piece == "\\\n":
        return " "
    if re.fullmatch(r"\\[\w.*]", piece):  # On Windows it is part of a path, and no escape.
        return with_slashes(piece)
    if piece[0] in '"`':
        scripts += filter(None, map("".join, _SUBSTITUTION.findall(piece)))
    if piece[0] == "`":
        return "$_"
    inside = piece[1:] if piece[0] == "\\" else piece[1:-1]
    return piece if not inside or inside.strip(_PUNCTUATION) else f"'\ufffd'{piece}"


def _substituted(script: str, folder: str) -> list[Simple]:
    found = None if "$(" in script else commands_in(script, folder)
    unknown = [Simple(["$_"], folder, [], False)]
    return unknown if found is None else [each._replace(decides=False) for each in found]


def _finish(command: Simple, found: list[Simple]) -> None:
    """Add it, or the commands of the script that it is given."""
    words = command.words
    is_shell = command.program in ("sh", "bash", "zsh") and len(words) > 2
    if is_shell and re.fullmatch(r"-\w*c", words[1]):
        found += commands_in(words[2], command.folder) or [command]
    elif words or command.writes:
        found.append(command)


def _entered(command: Simple, last: str) -> str:
    target = {"cd": "~", "popd": last, "-": last}.get(word := command.words[-1], word)
    return os.path.normpath(joined(command.folder, target)[:_LONGEST_PATH])


def _without_here_documents(line: str) -> str:
    kept, endings = [], deque[str]()
    for row in line.split("\n"):
        if not endings:
            endings = deque(each[2] for each in _HERE_DOCUMENT.finditer(row))
            kept.append(_HERE_DOCUMENT.sub("", row))
        elif row.strip() == endings[0]:
            endings.popleft()
    return "\n".join(kept)


def commands_of(tool: Tool, cwd: str) -> list[Simple]:
    return [each.unwrapped() for each in commands_in(tool.get("command", ""), cwd) or ()]
