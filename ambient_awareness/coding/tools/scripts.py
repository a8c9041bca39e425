"""The text that a command hands its work to: a script, a target of make, or a script of npm."""

import json
import os
import re
from contextlib import suppress
from typing import NamedTuple

from ambient_awareness.actors.sources.worktree.safe_open import read_optional
from ambient_awareness.coding.tools.paths import program_name, resolved
from ambient_awareness.coding.tools.shell import Simple

_INTERPRETER = re.compile(r"py|python[\d.]*|node|(ba|z)?sh|ruby|perl|tsx")
_ENDINGS = (".py", ".sh", "js", ".ts", ".rb", ".pl")
_LONGEST = 1 << 16


class Script(NamedTuple):
    path: str
    text: str
    is_shell: bool


def script_of(command: Simple) -> Script | None:
    if command.program == "make":
        return _recipe(os.path.join(command.folder, "Makefile"), command.operands)
    if command.program in ("npm", "pnpm", "yarn", "bun"):
        return _npm_script(os.path.join(command.folder, "package.json"), command.operands)
    # As in `./fix.sh`, `python fix.py` or `uv run python fix.py`.
    words = command.words
    after = [n + 1 for n, e in enumerate(words[:3]) if _INTERPRETER.fullmatch(program_name(e))]
    word = "".join(words[after[0] : after[0] + 1] if after else words[:1])
    if not word.endswith(_ENDINGS):
        return None
    path = resolved(command.folder, word)
    return Script(path, _text(path), word.endswith(".sh"))


def _recipe(path: str, targets: list[str]) -> Script:
    text = _text(path)
    found = (re.search(rf"(?m)^{re.escape(e)} *:.*\n((?:\t.*\n?)+)", text) for e in targets[:5])
    return Script(path, re.sub(r"(?m)^\t[@+-]*", "", "\n".join(e[1] for e in found if e)), True)


def _npm_script(path: str, operands: list[str]) -> Script | None:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        return Script(
            path, str(json.loads(_text(path))["scripts"][operands[operands[0] == "run"]]), True
        )
    return None


def _text(path: str) -> str:
    return read_optional(os.fsencode(path))[:_LONGEST].decode("utf-8-sig", "replace")
