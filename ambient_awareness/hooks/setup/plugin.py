"""Our plug-ins for OpenCode and pi, which stand in for hooks."""

import json
import re
import shlex
from importlib.resources import files

from ambient_awareness.hooks.setup.commands import new_hook
from ambient_awareness.hooks.setup.files import File

_HEADER = "// Written by `ambient setup {}`"
_COMMAND = re.compile(r"^const COMMAND = (\[[^\r\n]*\])", re.MULTILINE)


def source(agent: str, words: list[str]) -> str:
    parts = (files(__package__) / name for name in ("run_hook.js", f"{agent}_plugin.js"))
    template = "\n".join(part.read_text("utf-8") for part in parts).replace("AGENT", agent, 1)
    return _COMMAND.sub(lambda _: f"const COMMAND = {json.dumps(words)}", template)


class Plugin:
    def __init__(self, file: File, agent: str) -> None:
        self._file, self._agent = file, agent

    def hooks(self) -> list[list[str]]:
        text = self._file.text or ""
        if not (text.startswith(_HEADER.format(self._agent)) and (found := _COMMAND.search(text))):
            return []
        try:
            return [[str(word) for word in json.loads(found[1])]]
        except ValueError:
            line = text.count("\n", 0, found.start()) + 1
            raise self._file.refusal(line, "COMMAND must be a JSON array") from None

    def add_hooks(self, program: str) -> None:
        if not (old := self.hooks()) and self._file.text:
            raise self._file.refusal(1, "this plug-in is not ours; give it another name")
        agent = self._agent
        words = [program, "hook", agent, *old[0][3:]] if old else new_hook(program, agent)
        if self._file.text != (text := source(agent, words)):
            self._file.text = text
            verb = "updated" if old else "added"
            self._file.changes.append(f"{verb} the plug-in: {shlex.join(words)}")

    def remove_hooks(self) -> None:
        if self.hooks():
            self._file.discard("")
            self._file.changes.append("removed the plug-in")
