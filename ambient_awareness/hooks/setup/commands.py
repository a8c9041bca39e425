"""The command lines that setup writes, and how it knows them again."""

import os
import re
import shlex
import sys
import sysconfig

from ambient_awareness.link import folders

_NAMES = ("ambient", "ambient.exe")


def program() -> str:
    """This `ambient` by its absolute path, as an agent may not have it on its PATH."""
    installed = [os.path.join(sysconfig.get_path("scripts"), name) for name in _NAMES]
    for path in (os.path.abspath(sys.argv[0]), os.path.realpath(sys.argv[0]), *installed):
        if is_program(path) and os.path.isfile(path) and os.access(path, os.X_OK):
            return path
    return "ambient"


def new_hook(program: str, agent: str) -> list[str]:
    """Where finding the user's folders takes an import, a hook is handed them."""
    words = [program, "hook", agent]
    for kind in folders.KINDS if folders.NEEDS_PLATFORMDIRS else ():
        words += [f"--{kind}-folder", folders.user_folder(kind)]
    return words


def is_program(word: object) -> bool:
    return isinstance(word, str) and os.path.basename(word) in _NAMES


def hook_words(command: object, agent: str) -> list[str]:
    """From `ambient` on, if the shell command runs this agent's hook and nothing else."""
    if not isinstance(command, str):
        return []
    lexer = shlex.shlex(command, posix=True, punctuation_chars=";&|")
    lexer.whitespace_split = True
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
    lead = f"{shlex.quote(hook_words(command, agent)[0])} hook {agent}"
    if not command.startswith(lead):
        return command
    return f"{shlex.quote(program)} hook {agent}{command.removeprefix(lead)}"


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
