"""Where each agent keeps its config, what goes into it, and what is left to the user."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from ambient_awareness.hooks.agents import claude_code, codex, common, copilot, gemini, qwen
from ambient_awareness.hooks.setup import commands

SERVER = common.SERVER
_TIMEOUT = 10  # Seconds. A hook gives up by itself before that.
_CODEX_CLOSE_TIMEOUT = 3  # It warns of a longer one.


class Places(NamedTuple):
    """The files that may have our entries. New ones go into the first."""

    hooks: list[Path]
    servers: list[Path]


class Agent:
    name: str
    program: str
    servers_key = "mcpServers"
    comments = False
    last_commas = False
    ending = ""  # Of each hook's command line.

    def folder(self) -> Path:
        """Of the user's own config."""
        raise NotImplementedError

    def places(self, project: Path | None) -> Places:
        raise NotImplementedError

    def hook_groups(self, command: str) -> dict[str, dict[str, Any]]:
        """By event."""
        return {}

    def server_entry(self, words: list[str]) -> dict[str, Any]:
        return {"command": words[0], "args": words[1:]}

    def left_to_do(self, *, is_project: bool, has_server: bool) -> list[str]:
        return []

    def is_found(self) -> bool:
        return self.folder().is_dir() or shutil.which(self.program) is not None


def _folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().absolute()


def _one_of(*patterns: str) -> str:
    return f"^({'|'.join(patterns)})$"


def _groups(
    events: Iterable[str], hook: dict[str, Any], matchers: dict[str, str]
) -> dict[str, dict[str, Any]]:
    return {
        event: ({"matcher": matchers[event]} if event in matchers else {}) | {"hooks": [hook]}
        for event in events
    }


class ClaudeCode(Agent):
    name, program = "claude-code", "claude"

    def folder(self) -> Path:
        return _folder("CLAUDE_CONFIG_DIR", "~/.claude")

    def places(self, project: Path | None) -> Places:
        if project:
            settings = [project / ".claude/settings.local.json", project / ".claude/settings.json"]
            return Places(settings, [project / ".mcp.json"])
        state = _folder("CLAUDE_CONFIG_DIR", "~") / ".claude.json"
        return Places([self.folder() / "settings.json"], [state])

    def hook_groups(self, command: str) -> dict[str, dict[str, Any]]:
        hook = {"type": "command", "command": command, "timeout": _TIMEOUT}
        changing = _one_of(
            *claude_code.SHELLS, *claude_code.EDITORS, *claude_code.OPAQUE, "mcp__.*"
        )
        return _groups(claude_code.MOMENTS, hook, {"PreToolUse": changing})

    def server_entry(self, words: list[str]) -> dict[str, Any]:
        return {"type": "stdio"} | super().server_entry(words)

    def left_to_do(self, *, is_project: bool, has_server: bool) -> list[str]:
        if is_project and has_server:
            return ["Approve the project's MCP server when Claude Code asks, or in /mcp."]
        return []


class Codex(Agent):
    name = program = "codex"
    servers_key = "mcp_servers"

    def folder(self) -> Path:
        return _folder("CODEX_HOME", "~/.codex")

    def places(self, project: Path | None) -> Places:
        folder = project / ".codex" if project else self.folder()
        return Places([folder / "hooks.json"], [folder / "config.toml"])

    def hook_groups(self, command: str) -> dict[str, dict[str, Any]]:
        hook = {"type": "command", "command": command, "timeout": _TIMEOUT}
        changing = _one_of(*codex.SHELLS, *codex.EDITORS, "mcp__.*")
        groups = _groups(codex.MOMENTS, hook, {"PreToolUse": changing})
        return groups | {"SessionEnd": {"hooks": [hook | {"timeout": _CODEX_CLOSE_TIMEOUT}]}}

    def server_entry(self, words: list[str]) -> dict[str, Any]:
        # Codex gives a server few variables, and without these it would not find the hooks' store.
        passed = ["AMBIENT_CONFIG", "AMBIENT_DAEMON", "AMBIENT_STORE", "VIRTUAL_ENV"]
        passed += ["XDG_CONFIG_HOME", "XDG_RUNTIME_DIR", "XDG_STATE_HOME"]
        return super().server_entry(words) | {"env_vars": passed}

    def left_to_do(self, *, is_project: bool, has_server: bool) -> list[str]:
        steps = ["Codex skips new or changed hooks until you trust them: open /hooks in Codex."]
        if is_project:
            steps.append("Codex reads a project's config only once you trust the project.")
        return steps


class Gemini(Agent):
    name = program = "gemini"
    comments = True

    def folder(self) -> Path:
        return _folder("GEMINI_CLI_HOME", "~") / ".gemini"

    def places(self, project: Path | None) -> Places:
        settings = (project / ".gemini" if project else self.folder()) / "settings.json"
        return Places([settings], [settings])

    def hook_groups(self, command: str) -> dict[str, dict[str, Any]]:
        hook = {"name": "ambient", "type": "command", "command": command}
        changing = _one_of(
            *gemini.SHELLS, *gemini.EDITORS, *(f"{each}.*" for each in gemini.OPAQUE)
        )
        return _groups(
            gemini.MOMENTS, hook | {"timeout": _TIMEOUT * 1000}, {"BeforeTool": changing}
        )

    def left_to_do(self, *, is_project: bool, has_server: bool) -> list[str]:
        steps = ["Gemini CLI runs hooks and MCP servers only in folders that you trust."]
        if has_server:
            steps.append(
                f'To use the MCP tools without being asked, or with -p, add "trust": true '
                f"to {self.servers_key}.{SERVER}."
            )
        return steps


class OpenCode(Agent):
    name = program = "opencode"
    servers_key = "mcp"
    comments = last_commas = True

    def folder(self) -> Path:
        usual = _folder("XDG_CONFIG_HOME", "~/.config") / "opencode"
        return _folder("OPENCODE_CONFIG_DIR", str(usual))

    def places(self, project: Path | None) -> Places:
        folder = project / ".opencode" if project else self.folder()
        tops = [project, folder] if project else [folder]
        configs = [top / name for top in tops for name in ("opencode.json", "opencode.jsonc")]
        configs.sort(key=lambda path: not path.exists())
        return Places([folder / "plugins/ambient.js"], configs)

    def server_entry(self, words: list[str]) -> dict[str, Any]:
        return {"type": "local", "command": words}


class Copilot(Agent):
    name = program = "copilot"
    comments = True
    ending = "; exit 0"  # Or once `ambient` is gone, Copilot would refuse each command and edit.

    def folder(self) -> Path:
        return _folder("COPILOT_HOME", "~/.copilot")

    def places(self, project: Path | None) -> Places:
        if project:
            folder = project / ".github/copilot"
            settings = [folder / "settings.local.json", folder / "settings.json"]
            return Places(settings, [project / ".mcp.json"])
        return Places([self.folder() / "settings.json"], [self.folder() / "mcp-config.json"])

    def hook_groups(self, command: str) -> dict[str, dict[str, Any]]:
        command = command.removesuffix(self.ending) + self.ending
        hook = {"type": "command", "command": command, "timeout": _TIMEOUT}
        changing = _one_of(*copilot.SHELLS, *copilot.EDITORS, ".*-.*")
        return _groups(copilot.MOMENTS, hook, {"PreToolUse": changing})

    def server_entry(self, words: list[str]) -> dict[str, Any]:
        return {"type": "stdio"} | super().server_entry(words)

    def left_to_do(self, *, is_project: bool, has_server: bool) -> list[str]:
        return ["Copilot reads a project's config only once you trust the folder."] * is_project


class Qwen(Agent):
    name = program = "qwen"
    comments = True

    def folder(self) -> Path:
        return _folder("QWEN_HOME", "~/.qwen")

    def places(self, project: Path | None) -> Places:
        settings = (project / ".qwen" if project else self.folder()) / "settings.json"
        return Places([settings], [settings])

    def hook_groups(self, command: str) -> dict[str, dict[str, Any]]:
        hook = {"name": "ambient", "type": "command", "command": command, "timeout": _TIMEOUT}
        if commands.IS_WINDOWS:  # Its default is cmd.exe, which cannot read our quotes.
            hook["shell"] = "powershell"
        changing = _one_of(*qwen.SHELLS, *qwen.EDITORS, *qwen.OPAQUE, "mcp__.*")
        return _groups(qwen.MOMENTS, hook, {"PreToolUse": changing})


class Pi(Agent):
    name = program = "pi"

    def folder(self) -> Path:
        return _folder("PI_CODING_AGENT_DIR", "~/.pi/agent")

    def places(self, project: Path | None) -> Places:
        folder = project / ".pi" if project else self.folder()
        return Places([folder / "extensions/ambient.js"], [])  # It has no MCP.

    def is_found(self) -> bool:
        return self.folder().is_dir()  # Other programs have its name.


AGENTS = {
    agent.name: agent
    for agent in (ClaudeCode(), Codex(), Gemini(), OpenCode(), Copilot(), Qwen(), Pi())
}
