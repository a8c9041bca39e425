"""What to call a process that listens, and whether it is part of the project at all."""

import re
from pathlib import PureWindowsPath

import psutil

from ambient_awareness.actors.sources.process_table import OUR_PROGRAMS, command_line, executable

# Editors, agents and the like, which run in a project only because they were started there.
_BYSTANDERS = re.compile(
    rf"{OUR_PROGRAMS}|claude|codex|gemini|opencode|copilot|qwen|pi|aider"
    r"|code|code-insiders|code-server|codium|cursor|windsurf|zed|zed-editor|n?vim|emacs"
    r"|sublime_text|idea|pycharm|webstorm|goland|clion|rider|rustrover"
    r"|chrome|chromium|firefox|ssh|sshd|sshd-session|adb"
)
_THEIR_FOLDERS = re.compile(
    r"/(\.(vscode|cursor|windsurf)(-server)?(-insiders)?|JetBrains|(Visual Studio Code|Cursor)\.app"
    r"|@anthropic-ai/claude-code|@google/gemini-cli|@openai/codex)/"
)
_INTERPRETERS = ("python", "node", "bun")


def program_of(process: psutil.Process) -> str | None:
    """Its plain name, or `None` for a bystander or a process that has ended.

    Of the command line, only the program and its script are looked at, and neither is kept.
    """
    try:
        name = process.name()
    except (psutil.Error, OSError):
        return None
    words, program = command_line(process), PureWindowsPath(executable(process))
    paths = [str(program), *words[:1]]
    if _plain(program.name).lower() in _INTERPRETERS:
        paths += [word for word in words[1:] if not word.startswith("-")][:1]
    for path in map(PureWindowsPath, [name, *paths]):  # It takes both kinds of slash.
        if _BYSTANDERS.fullmatch(_plain(path.name).lower()):
            return None
        if _THEIR_FOLDERS.search(path.as_posix()):
            return None
    # Node names its main thread, and on Linux that is the name of the process.
    return _plain(program.name if "MainThread" in name else name) or "unnamed"


def _plain(name: str) -> str:
    """The first word, as a process may put its arguments in its title, and no Python version."""
    word = re.split(r"[\s:]", name.strip(), maxsplit=1)[0].removesuffix(".exe")
    return re.sub(r"^(python)[\d.]+t?$", r"\1", word)[:40]
