"""Our plug-in for OpenCode, which stands in for hooks."""

import json
import re
import shlex
from importlib.resources import files

from ambient_awareness.hooks.setup.commands import new_hook
from ambient_awareness.hooks.setup.files import File

_HEADER = "// Written by `ambient setup opencode`"
_COMMAND = re.compile(r"^const COMMAND = (\[[^\r\n]*\])", re.MULTILINE)


def source(words: list[str]) -> str:
    template = files(__package__).joinpath("opencode_plugin.js").read_text("utf-8")
    return _COMMAND.sub(lambda _: f"const COMMAND = {json.dumps(words)}", template)


class Plugin:
    def __init__(self, file: File) -> None:
        self._file = file

    def hooks(self) -> list[list[str]]:
        text = self._file.text or ""
        if not (text.startswith(_HEADER) and (found := _COMMAND.search(text))):
            return []
        try:
            return [[str(word) for word in json.loads(found[1])]]
        except ValueError:
            line = text.count("\n", 0, found.start()) + 1
            raise self._file.refusal(line, "COMMAND must be a JSON array") from None

    def add_hooks(self, program: str) -> None:
        if not (old := self.hooks()) and self._file.text:
            raise self._file.refusal(1, "this plug-in is not ours; give it another name")
        words = [program, "hook", "opencode", *old[0][3:]] if old else new_hook(program, "opencode")
        if self._file.text != (text := source(words)):
            self._file.text = text
            verb = "updated" if old else "added"
            self._file.changes.append(f"{verb} the plug-in: {shlex.join(words)}")

    def remove_hooks(self) -> None:
        if self.hooks():
            self._file.discard("")
            self._file.changes.append("removed the plug-in")
