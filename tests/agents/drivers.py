"""Runs each real agent headless against the mock model, with a scratch home and a fake key."""

import json
import platform
import shlex
import subprocess
import sys
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from tests.agents.model import Full, Use

INSTALLED = Path(__file__).resolve().parents[2] / "build/agents"
MODULES = INSTALLED / "node_modules"
CPU = {"x86_64": "x64", "aarch64": "arm64"}.get(platform.machine())
KEY = "not-a-real-key"


def write_json(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(data, indent=2) + "\n")


class Driver:
    def __init__(self, home, project, model):
        self.home, self.project, self.model = home, project, model
        (home / "tmp").mkdir(parents=True, exist_ok=True)
        folders = [str(INSTALLED / "node/bin"), "/usr/bin", "/bin"]
        self.environ = {"HOME": str(home), "PATH": ":".join(folders), "LANG": "C.UTF-8"}
        self.environ |= {"TMPDIR": str(home / "tmp"), "SHELL": "/bin/bash"}
        self.environ["NODE_COMPILE_CACHE"] = str(INSTALLED / "cache/node")
        (home / ".gitconfig").write_text("[user]\nname = Agent\nemail = agent@example.com\n")
        self.configure()

    def run(self, *command):
        done = subprocess.run(
            command,
            cwd=self.project,
            env=self.environ,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=80,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def prompt(self, text, *script, resume=False):
        """Runs one turn in which the model follows `script`, and returns the model's requests."""
        self.model.script, self.model.requests = list(script), []
        said = self.run(*self.command(text, resume))
        if self.model.faults:
            raise self.model.faults[0]
        assert not self.model.script, said
        return self.model.requests

    def set_up(self):
        assert f"{self.name}: set up" in self.run(self.ambient, "setup")
        self.trust()
        return self

    def compact(self):
        self.model.script = []
        self.run(*self.command("/compact", resume=True))

    def trust(self):
        """Does what `ambient setup` leaves to the user."""


class ClaudeCode(Driver):
    name = "claude-code"

    def configure(self):
        self.environ |= {"ANTHROPIC_BASE_URL": self.model.url, "ANTHROPIC_API_KEY": KEY}
        off = ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER"]
        self.environ |= dict.fromkeys([*off, "DISABLE_TELEMETRY"], "1")
        (self.home / ".claude").mkdir()

    def trust(self):
        if (self.project / ".mcp.json").exists():
            path = self.project / ".claude/settings.local.json"
            write_json(path, json.loads(path.read_text()) | {"enabledMcpjsonServers": ["ambient"]})

    def command(self, text, resume):
        binary = MODULES / f"@anthropic-ai/claude-code-linux-{CPU}/claude"
        allowed = ["--allowedTools", "Bash,Agent,EnterWorktree,mcp__ambient"]
        words = [binary, "-p", text, *allowed, "--permission-mode", "acceptEdits"]
        return [*words, "--continue"] if resume else words

    def shell(self, command):
        return Use("Bash", {"command": command})

    def write(self, name, text):
        return Use("Write", {"file_path": str(self.project / name), "content": text})

    def read(self, name):
        return Use("Read", {"file_path": str(self.project / name)})

    def mcp(self, tool):
        return Use(f"mcp__ambient__{tool}")


class Codex(Driver):
    name = "codex"
    binary = MODULES / ".bin/codex"

    def configure(self):
        self.environ["MOCK_KEY"] = KEY
        self.config = self.home / ".codex/config.toml"
        self.config.parent.mkdir()
        self.config.write_text(f"""\
model_provider = "mock"
check_for_update_on_startup = false
sandbox_mode = "workspace-write"

[analytics]
enabled = false

[model_providers.mock]
name = "Mock"
base_url = "{self.model.url}/v1"
env_key = "MOCK_KEY"
wire_api = "responses"

[projects.{json.dumps(str(self.project))}]
trust_level = "trusted"
""")

    def trust(self):
        # Without this, the mock model would be quicker to call a tool than the server is to start.
        for path in filter(Path.exists, [self.config, self.project / ".codex/config.toml"]):
            table = "[mcp_servers.ambient]\n"
            path.write_text(path.read_text().replace(table, f"{table}required = true\n"))
        untrusted = [hook for hook in self.hooks() if hook["trustStatus"] != "trusted"]
        with self.config.open("a") as config:
            for hook in untrusted:
                config.write(f"\n[hooks.state.{json.dumps(hook['key'])}]\n")
                config.write(f'trusted_hash = "{hook["currentHash"]}"\n')

    def hooks(self):
        with self.app_server() as ask:
            return ask("hooks/list")["data"][0]["hooks"]

    @contextmanager
    def app_server(self):
        """Yields a function that makes a request. One that starts a turn waits for its end."""

        def wait_for(key, value):
            return next(one for one in map(json.loads, server.stdout) if one.get(key) == value)

        def ask(method, **params):
            asked = {"id": next(ids), "method": method, "params": params}
            print(json.dumps(asked), file=server.stdin, flush=True)
            result = wait_for("id", asked["id"])["result"]
            if method == "turn/start":
                wait_for("method", "turn/completed")
            return result

        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        command, ids = [self.binary, "app-server"], count()
        with subprocess.Popen(command, cwd=self.project, env=self.environ, **pipes) as server:
            client = {"name": "test", "version": "1"}
            ask("initialize", clientInfo=client, capabilities={"experimentalApi": True})
            yield ask
            server.stdin.close()

    def command(self, text, resume):
        return [self.binary, "exec", *(["resume", "--last"] if resume else []), text]

    def call(self, tool, input):
        """Its default model calls tools from JavaScript."""
        return Use("exec", f"text(await tools.{tool}({json.dumps(input)}))")

    def shell(self, command):
        return self.call("exec_command", {"cmd": command, "login": False})

    def write(self, name, text):
        patch = f"*** Begin Patch\n*** Add File: {name}\n+{text}\n*** End Patch\n"
        return self.call("apply_patch", patch)

    def read(self, name):
        return self.shell(f"cat {name}")

    def mcp(self, tool):
        return Use("exec", f"text((await tools.mcp__ambient__{tool}({{}})).content[0].text)")


class Gemini(Driver):
    name = "gemini"

    def configure(self):
        self.environ |= {"GOOGLE_GEMINI_BASE_URL": self.model.url, "GEMINI_API_KEY": KEY}
        self.environ |= {"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_CLI_NO_RELAUNCH": "true"}
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
        }
        write_json(self.home / ".gemini/settings.json", settings)

    def command(self, text, resume):
        words = [MODULES / ".bin/gemini", "-m", "gemini-2.5-pro", "--yolo", "-p", text]
        return [*words, "--resume", "latest"] if resume else words

    def shell(self, command):
        return Use("run_shell_command", {"command": command})

    def write(self, name, text):
        return Use("write_file", {"file_path": name, "content": text})

    def read(self, name):
        return Use("read_file", {"file_path": name})

    def mcp(self, tool):
        return Use(f"mcp_ambient_{tool}")


class OpenCode(Driver):
    name = "opencode"

    def configure(self):
        off = ["AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"]
        self.environ |= {f"OPENCODE_DISABLE_{each}": "1" for each in off}
        self.environ["npm_config_offline"] = "true"
        options = {"baseURL": f"{self.model.url}/v1", "apiKey": KEY}
        settings = {"model": "anthropic/claude-sonnet-4-5", "autoupdate": False}
        settings |= {"share": "disabled", "provider": {"anthropic": {"options": options}}}
        write_json(self.home / ".config/opencode/opencode.json", settings)

    def command(self, text, resume):
        binary = MODULES / f"opencode-linux-{CPU}/bin/opencode"
        return [binary, "run", *(["--continue"] if resume else []), text]

    def shell(self, command):
        return Use("bash", {"command": command, "description": "A command"})

    def write(self, name, text):
        return Use("write", {"filePath": str(self.project / name), "content": text})

    def read(self, name):
        return Use("read", {"filePath": str(self.project / name)})

    def mcp(self, tool):
        return Use(f"ambient_{tool}")


class Copilot(Driver):
    name = "copilot"

    def configure(self):
        self.environ |= {"COPILOT_OFFLINE": "true", "COPILOT_AUTO_UPDATE": "false"}
        self.environ |= {"COPILOT_PROVIDER_BASE_URL": f"{self.model.url}/v1"}
        self.environ |= {"COPILOT_PROVIDER_API_KEY": KEY, "COPILOT_MODEL": "mock"}
        self.environ["COPILOT_CACHE_HOME"] = str(INSTALLED / "cache")  # It unpacks itself there.
        write_json(self.home / ".copilot/config.json", {"trustedFolders": [str(self.project)]})

    def command(self, text, resume):
        words = [MODULES / f"@github/copilot-linux-{CPU}/copilot", "--allow-all-tools", "-p", text]
        words += ["--add-dir", sys.prefix, "--add-dir", sys.base_prefix]  # For the tests' Python.
        return [*words, "--continue"] if resume else words

    def shell(self, command):
        return Use("bash", {"command": command, "description": "A command"})

    def write(self, name, text):
        return Use("create", {"path": str(self.project / name), "file_text": text})

    def read(self, name):
        return Use("view", {"path": str(self.project / name)})

    def mcp(self, tool):
        return Use(f"ambient-{tool}")


class Qwen(Driver):
    name = "qwen"

    def configure(self):
        self.environ |= {"OPENAI_BASE_URL": f"{self.model.url}/v1", "OPENAI_API_KEY": KEY}
        # Without the second, the mock model would be quicker than the MCP server is to start.
        self.environ |= {"OPENAI_MODEL": "mock", "QWEN_CODE_LEGACY_MCP_BLOCKING": "1"}
        self.environ["QWEN_CODE_NO_RELAUNCH"] = "true"
        background = ["enableManagedAutoMemory", "enableManagedAutoDream", "enableAutoSkill"]
        settings = {
            "security": {"auth": {"selectedType": "openai"}},
            "general": {"enableAutoUpdate": False},
            "privacy": {"usageStatisticsEnabled": False},
            "memory": dict.fromkeys(background, False),
        }
        write_json(self.home / ".qwen/settings.json", settings)

    def command(self, text, resume):
        # Without the option, Node optimises the shell parser for seconds before it exits.
        node = [INSTALLED / "node/bin/node", "--liftoff-only"]
        words = [*node, MODULES / "@qwen-code/qwen-code/cli.js", "--yolo", "-p", text]
        return [*words, "--continue"] if resume else words

    def compact(self):
        self.model.summary = Full("A summary.")  # Or it finds that the summary saves nothing.
        self.run(*self.command("/compress", resume=True))

    def shell(self, command):
        return Use("run_shell_command", {"command": command})

    def write(self, name, text):
        return Use("write_file", {"file_path": str(self.project / name), "content": text})

    def read(self, name):
        return Use("read_file", {"file_path": str(self.project / name)})

    def mcp(self, tool):
        return Use("tool_call", {"name": f"mcp__ambient__{tool}", "arguments": {}})


class Pi(Driver):
    name = "pi"

    def configure(self):
        self.environ["PI_OFFLINE"] = "1"
        mock = {"baseUrl": f"{self.model.url}/v1", "api": "openai-completions", "apiKey": KEY}
        mock["models"] = [{"id": "mock"}]
        write_json(self.home / ".pi/agent/models.json", {"providers": {"mock": mock}})

    def command(self, text, resume):
        words = [MODULES / ".bin/pi", "--provider", "mock", "--model", "mock", "-p", text]
        return [*words, "--continue"] if resume else words

    def compact(self):
        """It takes no commands with `-p`, but compacts a full history before a prompt."""
        write_json(self.home / ".pi/agent/settings.json", {"compaction": {"keepRecentTokens": 1}})
        self.prompt("Fill", Full("Filled."), resume=True)

    def shell(self, command):
        return Use("bash", {"command": command})

    def write(self, name, text):
        return Use("write", {"path": name, "content": text})

    def read(self, name):
        return Use("read", {"path": name})

    def mcp(self, tool):
        """It has no MCP, so it asks as a person would."""
        return self.shell(f"{shlex.quote(str(self.ambient))} brief --profile coding")


DRIVERS = {each.name: each for each in (ClaudeCode, Codex, Gemini, OpenCode, Copilot, Qwen, Pi)}
