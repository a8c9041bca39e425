"""The command lines that setup writes, and how it knows them again."""

import ntpath
import os
import re
import shlex
import sys
import sysconfig

from ambient_awareness.link import folders

IS_WINDOWS = sys.platform == "win32"
_NAMES = ("ambient", "ambient.exe")
_PLAIN = re.compile(r"[\w./:~-]*")
_APOSTROPHES = "'\u2018\u2019\u201a\u201b"  # PowerShell takes each for a single quote.


def program() -> str:
    """This `ambient` by its absolute path, as an agent may not have it on its PATH."""
    installed = [os.path.join(sysconfig.get_path("scripts"), name) for name in _NAMES]
    started = os.path.abspath(sys.argv[0])  # On Windows, pip's launcher leaves out `.exe`.
    for path in (started, f"{started}.exe", os.path.realpath(started), *installed):
        if is_program(path) and os.path.isfile(path) and os.access(path, os.X_OK):
            return path
    return "ambient"


def new_hook(program: str, agent: str) -> list[str]:
    """Where finding the user's folders takes an import, a hook is handed them."""
    words = [program, "hook", agent]
    for kind in folders.KINDS if folders.NEEDS_PLATFORMDIRS else ():
        if "$" not in (folder := folders.user_folder(kind)):  # An agent would expand that.
            words += [f"--{kind}-folder", folder]
    return words


def join(words: list[str]) -> str:
    """A command line for whichever shell an agent runs its hooks in."""
    return " ".join(map(_quote_for_windows if IS_WINDOWS else shlex.quote, words))


def _quote_for_windows(word: str) -> str:
    """As in `C:/Users/Jo' Lee/ambient.exe'`, which Git Bash and PowerShell read alike.

    PowerShell takes a word that begins with a quote for a string, and does not run it. cmd.exe
    reads only a word that needs no quotes.
    """
    word = word.replace("\\", "/")
    rest = _PLAIN.sub("", word, count=1)
    pieces = re.findall(f"[{_APOSTROPHES}]+|[^{_APOSTROPHES}]+", rest)
    quoted = (f'"{each}"' if each[0] in _APOSTROPHES else f"'{each}'" for each in pieces)
    return word.removesuffix(rest) + "".join(quoted)


def is_program(word: object) -> bool:
    return isinstance(word, str) and ntpath.basename(word).lower() in _NAMES


def hook_words(command: object, agent: str) -> list[str]:
    """From `ambient` on, if the shell command runs this agent's hook and nothing else."""
    if not isinstance(command, str):
        return []
    # PowerShell runs a quoted program after `&`, and has backslashes only in paths.
    lexer = shlex.shlex(command.removeprefix("& "), posix=True, punctuation_chars=";&|")
    lexer.whitespace_split, lexer.escape = True, "" if IS_WINDOWS else "\\"
    try:
        words = list(lexer)
    except ValueError:
        return []
    if "\n" in command.strip() or any(word and not word.strip(";&|") for word in words):
        return []
    for at, word in enumerate(words):
        if is_program(word) and words[at + 1 : at + 3] == ["hook", agent]:
            return words[at:]
    return []


def with_program(command: str, agent: str, program: str) -> str:
    """A command that the user has wrapped, or made portable with a variable, stays as it is."""
    words = hook_words(command, agent)
    if command == shlex.join(words):  # Its options too may be quoted for another shell.
        return join([program, *words[1:]])
    for lead in (join(words[:3]), shlex.join(words[:3])):
        if command.startswith(lead):
            return join([program, "hook", agent]) + command.removeprefix(lead)
    return command


def server_words(program: str, hook: list[str]) -> list[str]:
    """The MCP server, with the store and config file of the `hook`."""
    parts = [part for word in hook for part in word.split("=", word.startswith("--"))]
    words = [program, "mcp", "--profile", "coding"]
    for option, value in zip(parts, parts[1:], strict=False):  # noqa: RUF007
        if option in ("--store", "--config") and not re.search(r"[$`]", value):
            words += [option, value]
    return words


def is_server(words: object) -> bool:
    return isinstance(words, list) and words[1:2] == ["mcp"] and is_program(words[0])
