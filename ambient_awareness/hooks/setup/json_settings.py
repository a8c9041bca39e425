"""Our hooks and MCP server in a JSON file of settings."""

import json
import shlex
from collections.abc import Iterator
from typing import Any

from ambient_awareness.hooks.agents.common import text_of
from ambient_awareness.hooks.setup import commands
from ambient_awareness.hooks.setup.agents import SERVER, Agent
from ambient_awareness.hooks.setup.files import File, Receipt
from ambient_awareness.hooks.setup.json_text import JsonText, Keys


class JsonSettings:
    def __init__(self, file: File, agent: Agent, receipt: Receipt) -> None:
        self._file, self._agent, self._receipt = file, agent, receipt
        text = "\n" if file.text is None else file.text
        self._is_blank = file.text is not None and not text.strip()
        if not text.strip():
            text = "{}" + text
        try:
            self._json = JsonText(text, comments=agent.comments, last_commas=agent.last_commas)
        except json.JSONDecodeError as error:
            raise file.refusal(error.lineno, error.msg.removesuffix(" at")) from None
        self._expect((), dict)

    def hooks(self) -> list[list[str]]:
        """The words of each of our hooks."""
        return [self._words(self._json.get(keys)) for keys in self._own()]

    def events(self) -> set[str]:
        """Those that have a hook of ours."""
        return {str(keys[1]) for keys in self._own()}

    def add_hooks(self, program: str) -> None:
        name, updated, added = self._agent.name, [], []
        for keys in self._own():
            old = self._json.get(keys).removesuffix(self._agent.ending)
            if (new := commands.with_program(old, name, program)) != old:
                self._json.replace(keys, new + self._agent.ending)
                updated.append(str(keys[1]))
        own = list(self._own())
        command = self._json.get(own[0]) if own else commands.join(commands.new_hook(program, name))
        for event, group in self._agent.hook_groups(command).items():
            if not any(keys[1] == event for keys in own):
                self._expect(("hooks", event), list)
                # At the end, as Codex knows a trusted hook by its position.
                self._add(("hooks", event, len(self._json.get(("hooks", event)) or ())), group)
                added.append(event)
        for verb, events in (("updated", updated), ("added", added)):
            if events:
                self._changed(f"{verb} hooks for {', '.join(events)}: {command}")

    def remove_hooks(self) -> None:
        own = list(self._own())
        for keys in reversed(own):
            is_alone = len(self._json.get(keys[:4])) == 1
            self._remove(keys[:3] if is_alone else keys[:5])
        if own:
            events = dict.fromkeys(str(keys[1]) for keys in own)
            self._changed(f"removed hooks for {', '.join(events)}")

    def server(self) -> list[Any] | None:
        """The words of the MCP server that has our name, whoever's it is."""
        self._expect(self._server_keys[:1], dict)
        self._expect(self._server_keys, dict)
        if (entry := self._json.get(self._server_keys)) is None:
            return None
        command, arguments = entry.get("command"), entry.get("args")
        if isinstance(command, list):
            return command
        return [command, *(arguments if isinstance(arguments, list) else ())]

    def add_server(self, words: list[str]) -> None:
        if (old := self.server()) is None:
            self._add(self._server_keys, self._agent.server_entry(words))
            self._changed(f"added the MCP server {SERVER}: {shlex.join(words)}")
        elif old[0] != words[0]:
            keys = (*self._server_keys, "command")
            self._json.replace((*keys, 0) if self._json.has((*keys, 0)) else keys, words[0])
            self._changed(f"updated the MCP server {SERVER}: {shlex.quote(words[0])}")

    def remove_server(self) -> None:
        self._remove(self._server_keys)
        self._changed(f"removed the MCP server {SERVER}")

    @property
    def _server_keys(self) -> Keys:
        return (self._agent.servers_key, SERVER)

    def _own(self) -> Iterator[Keys]:
        """The keys of each of our hooks' commands."""
        self._expect(("hooks",), dict)
        for event, groups in (self._json.get(("hooks",)) or {}).items():
            for group, table in _tables_in(groups):
                for index, hook in _tables_in(table.get("hooks")):
                    if self._words(hook.get("command")):
                        yield ("hooks", event, group, "hooks", index, "command")

    def _words(self, command: object) -> list[str]:
        bare = text_of(command).removesuffix(self._agent.ending)
        return commands.hook_words(bare, self._agent.name)

    def _expect(self, keys: Keys, kind: type) -> None:
        if self._json.has(keys) and not isinstance(self._json.get(keys), kind):
            name = ".".join(map(str, keys)) or "the file"
            cause = f"{name} must be {'an object' if kind is dict else 'an array'}"
            raise self._file.refusal(self._json.line_of(keys), cause)

    def _add(self, keys: Keys, value: object) -> None:
        if self._is_blank:
            self._receipt.note("blank", self._file.target)
        for depth in range(1, len(keys)):
            if self._json.get(keys[:depth]) in ({}, []):
                self._receipt.note(f"empty {keys[:depth]}", self._file.target)
        self._json.add(keys, value)

    def _remove(self, keys: Keys) -> None:
        """With what held only that, unless it was there before or has a comment in it."""
        self._json.remove(keys)
        above = keys[:-1]
        is_empty = above and self._json.is_bare(above)
        if is_empty and not self._receipt.take(f"empty {above}", self._file.target):
            self._remove(above)

    def _changed(self, change: str) -> None:
        self._file.changes.append(change)
        self._file.text = text = self._json.text
        # OpenCode adds `$schema` to any config that it reads.
        if self._json.get().keys() <= {"$schema"} and not self._json.has_comments():
            if self._receipt.take("made", self._file.target):
                self._file.discard(text)
            elif self._receipt.take("blank", self._file.target):
                self._file.text = text.removeprefix("{}")


def _tables_in(value: object) -> list[tuple[int, dict[str, Any]]]:
    items = enumerate(value) if isinstance(value, list) else ()
    return [(index, each) for index, each in items if isinstance(each, dict)]
