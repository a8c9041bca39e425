"""Adds our entries to one agent's config, or takes them out."""

import importlib.util
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ambient_awareness.config.extras import how_to_install, too_old
from ambient_awareness.hooks.setup import commands
from ambient_awareness.hooks.setup.agents import AGENTS, SERVER, Agent
from ambient_awareness.hooks.setup.files import File, Receipt, Refusal, save
from ambient_awareness.hooks.setup.json_settings import JsonSettings
from ambient_awareness.hooks.setup.plugin import Plugin
from ambient_awareness.hooks.setup.toml_settings import TomlSettings


@dataclass
class Outcome:
    changed: list[File] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class AgentConfig:
    """The user's, or with `project` that project's. A `Refusal` or `OSError` changes nothing."""

    def __init__(self, agent: Agent, project: Path | None) -> None:
        self._agent, self._project = agent, project
        self._places, self._receipt = agent.places(project), Receipt()
        self._files: dict[Path, File] = {}
        self._json: dict[Path, JsonSettings] = {}

    def hooks(self) -> list[list[str]]:
        """The words of each of our hooks."""
        return [words for part in self._hook_parts() for words in part.hooks()]

    def events(self) -> set[str]:
        """Those of the agent's events that have a hook of ours in its settings."""
        parts = (part for part in self._hook_parts() if isinstance(part, JsonSettings))
        return {event for part in parts for event in part.events()}

    def add(self, program: str) -> Outcome:
        if re.search(r"\$[\w{]|\{(env|file):", program) or not program.isprintable():
            raise Refusal(f"an agent would misread the path {program!r}; install ambient elsewhere")
        parts = self._hook_parts()
        hooks = next((part for part in parts if part.hooks()), parts[0])
        hooks.add_hooks(program)
        lack = self._add_server(commands.server_words(program, hooks.hooks()[0]))
        outcome = Outcome(self._save(), [lack] if lack else [])
        if outcome.changed:
            is_project = self._project is not None
            outcome.notes += self._agent.left_to_do(is_project=is_project, has_server=not lack)
        if self._project and outcome.changed:
            names = (str(file.path.relative_to(self._project)) for file in outcome.changed)
            outcome.notes.append(
                f"This machine's path to ambient is now in {' and '.join(names)}: do not commit it."
            )
        return outcome

    def remove(self) -> Outcome:
        for hooks in self._hook_parts():
            hooks.remove_hooks()
        for part in () if self._is_server_shared() else self._server_parts():
            if commands.is_server(part.server()):
                part.remove_server()
        return Outcome(self._save())

    def _is_server_shared(self) -> bool:
        """Whether another agent that is set up reads the same entry."""
        for other in AGENTS.values():
            if other != self._agent and other.places(self._project).servers == self._places.servers:
                with suppress(ValueError, OSError):
                    if AgentConfig(other, self._project).hooks():
                        return True
        return False

    def _add_server(self, words: list[str]) -> str | None:
        """Returns why it did not, if the agent can have one."""
        if not self._places.servers:
            return None
        if importlib.util.find_spec("mcp") is None:
            return (
                "The MCP server was skipped, as it needs the 'mcp' extra: "
                f"{how_to_install('mcp')}, and then this command again."
            )
        if reason := too_old("mcp"):
            return f"The MCP server was skipped, as {reason}, and then this command again."
        parts = self._server_parts()
        part = next((each for each in parts if each.server() is not None), parts[0])
        if part.server() is not None and not commands.is_server(part.server()):
            return f"The MCP server was skipped, as you have another that is called {SERVER}."
        part.add_server(words)
        return None

    def _hook_parts(self) -> list[JsonSettings | Plugin]:
        return [
            Plugin(self._file(path), self._agent.name)
            if path.suffix == ".js"
            else self._json_settings(path)
            for path in self._places.hooks
        ]

    def _server_parts(self) -> list[JsonSettings | TomlSettings]:
        return [
            TomlSettings(self._file(path), self._agent, self._receipt)
            if path.suffix == ".toml"
            else self._json_settings(path)
            for path in self._places.servers
        ]

    def _json_settings(self, path: Path) -> JsonSettings:
        file = self._file(path)
        if file.target not in self._json:
            self._json[file.target] = JsonSettings(file, self._agent, self._receipt)
        return self._json[file.target]

    def _file(self, path: Path) -> File:
        file = File(path)
        return self._files.setdefault(file.target, file)

    def _save(self) -> list[File]:
        changed = [file for file in self._files.values() if file.changes]
        if self._project:
            for file in changed:
                file.check_inside(self._project)
        save(changed, self._receipt, 0o666 if self._project else 0o600)
        return changed
