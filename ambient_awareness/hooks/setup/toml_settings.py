"""Our MCP server in Codex's `config.toml`."""

import shlex
import tomllib
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable

from ambient_awareness.config.manifests import TooComplex, parse_toml
from ambient_awareness.hooks.setup.agents import SERVER, Agent
from ambient_awareness.hooks.setup.files import File, Receipt, Refusal


class TomlSettings:
    def __init__(self, file: File, agent: Agent, receipt: Receipt) -> None:
        self._file, self._agent, self._receipt = file, agent, receipt
        self._key, self._text = agent.servers_key, file.text or ""
        self._newline = "\r\n" if "\r\n" in self._text else "\n"
        try:
            self._data = parse_toml(self._text)  # A project's file came with a clone.
            self._document = tomlkit.parse(self._text)
        except (tomllib.TOMLDecodeError, TooComplex, TOMLKitError) as error:
            last = f"line {self._text.count(chr(10)) + 1}"
            raise Refusal(f"{file.path}: {error}".replace("end of document", last)) from None
        self._servers = self._data.pop(self._key, {})
        if not (
            isinstance(self._servers, dict) and isinstance(self._servers.get(SERVER, {}), dict)
        ):
            line = self._text.partition(self._key)[0].count("\n") + 1
            raise file.refusal(line, f"{self._key} and each server in it must be a table")

    def server(self) -> list[Any] | None:
        """The words of the MCP server that has our name, whoever's it is."""
        if (entry := self._servers.get(SERVER)) is None:
            return None
        arguments = entry.get("args")
        return [entry.get("command"), *(arguments if isinstance(arguments, list) else ())]

    def add_server(self, words: list[str]) -> None:
        entry = self._agent.server_entry(words)
        if (old := self.server()) is None:
            if isinstance(self._document.get(self._key), InlineTable):
                self._tables()[SERVER] = entry
                text = self._document.as_string()
            else:  # tomlkit would put it among the other servers, and move their comments.
                text = self._text + self._block(entry, self._text)
            self._changed(text, entry, f"added the MCP server {SERVER}: {shlex.join(words)}")
        elif old[0] != words[0]:
            self._tables()[SERVER]["command"] = words[0]
            entry = self._servers[SERVER] | {"command": words[0]}
            change = f"updated the MCP server {SERVER}: {shlex.quote(words[0])}"
            self._changed(self._document.as_string(), entry, change)

    def remove_server(self) -> None:
        block = self._block(self._servers[SERVER], "")
        before, found, after = self._text.partition(block)
        if found:
            text = before.removesuffix(self._newline) + after
            if after[:1] not in ("", "\r", "\n"):
                text = before + after
            elif after and not before.endswith(self._newline * 2):
                text = before + after.removeprefix(self._newline)
        else:
            # tomlkit takes the comments above the next table for part of this one.
            lines = self._tables()[SERVER].as_string().splitlines(keepends=True)
            comments = "".join(line for line in lines if line.lstrip().startswith("#"))
            text = self._without_table(comments)
        self._changed(text, None, f"removed the MCP server {SERVER}")
        if not text.strip() and self._receipt.take("made", self._file.target):
            self._file.discard(text)

    def _without_table(self, comments: str) -> str:
        del self._tables()[SERVER]
        text = self._document.as_string()
        lines = zip(text.splitlines(True), self._text.splitlines(True), strict=False)
        same = next((at for at, (new, old) in enumerate(lines) if new != old), text.count("\n"))
        kept = text.splitlines(keepends=True)
        return "".join([*kept[:same], comments, *kept[same:]])

    def _tables(self) -> Any:
        return self._document[self._key]

    def _block(self, entry: dict[str, Any], follows: str) -> str:
        block = ("\n" if follows else "") + tomlkit.dumps({self._key: {SERVER: entry}})
        return block.replace("\n", self._newline)

    def _changed(self, text: str, entry: dict[str, Any] | None, change: str) -> None:
        """Checks that the new text differs in nothing else."""
        servers = {name: each for name, each in (self._servers | {SERVER: entry}).items() if each}
        try:
            data = tomllib.loads(text)
            found = {name: each for name, each in data.pop(self._key, {}).items() if each}
        except tomllib.TOMLDecodeError:
            data, found = None, None
        if (data, found) != (self._data, servers):
            raise Refusal(
                f"{self._file.path}: write each server as a [{self._key}.NAME] table, "
                "so that one can be changed alone"
            )
        self._file.text = text
        self._file.changes.append(change)
