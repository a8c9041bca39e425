"""The command as `uv tool install` and `pipx` install it, from a copy of the checkout."""

import asyncio
import json
import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

INSTALLS = {"uv": "uv tool install '.[nats]'", "pipx": "pipx install '.[nats]'"}
UPGRADES = {"uv": "uv tool upgrade ambient-awareness", "pipx": "pipx upgrade ambient-awareness"}
PROJECT = '[project]\nname = "shop"\nversion = "1"\ndependencies = ["blinker"]\n'


class User:
    """Their project needs a package that only the tool's own environment has."""

    def __init__(self, top):
        self.clone, self.home, self.project = top / "clone", top / "my home", top / "shop"
        self.bin = self.home / ".local/bin"
        # As an agent that was not started from a shell has it: without the tool's folder.
        self.environ = {"HOME": str(self.home), "PATH": "/usr/bin:/bin"}
        copy = [sys.executable, Path(__file__).with_name("sources.py"), "copy", self.clone]
        subprocess.run(copy, check=True)
        for folder in (self.home, self.project):
            folder.mkdir()
        (self.project / "pyproject.toml").write_text(PROJECT)
        self.shell(f"git init -q -b main && {shlex.quote(sys.executable)} -m venv .venv")

    def install(self, command):
        """It keeps the real environment, which says how to reach the package index."""
        places = {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "UV_PYTHON": sys.executable,
            "UV_TOOL_DIR": str(self.home / "uv"),
            "UV_TOOL_BIN_DIR": str(self.bin),
            "PIPX_HOME": str(self.home.parent / "pipx"),  # It refuses a path with a space.
            "PIPX_BIN_DIR": str(self.bin),
            "PIPX_MAN_DIR": str(self.home / "man"),
        }
        subprocess.run(command, shell=True, cwd=self.clone, env=os.environ | places, check=True)

    def shell(self, command, code=0, **options):
        options |= {"cwd": self.project, "env": self.environ, "capture_output": True, "text": True}
        done = subprocess.run(command, shell=True, timeout=60, **options)
        assert done.returncode == code, done.stderr
        return done.stdout + done.stderr

    def ambient(self, words, code=0):
        return self.shell(f"PATH={shlex.quote(str(self.bin))}:$PATH ambient {words}", code)

    def begin_conversation(self):
        """Runs the hook that `ambient setup` wrote, and returns what the model is told."""
        settings = json.loads((self.home / ".claude/settings.json").read_text())
        [[hook]] = (group["hooks"] for group in settings["hooks"]["SessionStart"])
        given = {"hook_event_name": "SessionStart", "session_id": os.urandom(4).hex()}
        given |= {"cwd": str(self.project), "source": "startup"}
        said = self.shell(hook["command"], input=json.dumps(given))
        return json.loads(said)["hookSpecificOutput"]["additionalContext"]

    def daemon(self):
        """The process id of the one that is ready."""
        deadline = time.monotonic() + 30
        while (status := json.loads(self.ambient("daemon status --format json")))[
            "state"
        ] != "running":
            assert time.monotonic() < deadline
        return status["pid"]

    async def ask_mcp(self, tool, **arguments):
        entry = json.loads((self.home / ".claude.json").read_text())["mcpServers"]["ambient"]
        server = StdioServerParameters(
            command=entry["command"], args=entry["args"], env=self.environ, cwd=self.project
        )
        async with Client(server) as client:
            return (await client.call_tool(tool, arguments)).content[0].text


@pytest.fixture
def user(tmp_path):
    yield (user := User(tmp_path))
    user.ambient("daemon stop")


@pytest.mark.timeout(600)
@pytest.mark.parametrize("installer", INSTALLS)
def test_from_the_first_install_to_an_upgrade(user, installer):
    user.install(INSTALLS[installer])
    assert "lacks blinker" in user.ambient("brief . --profile coding")

    said = user.ambient("setup claude-code")
    assert "lacks blinker" in user.begin_conversation()
    user.daemon()

    [hint] = re.findall(r"run (.*\]')", said)
    assert hint.startswith(installer) and hint.endswith("'.[mcp,nats]'")
    assert hint in user.ambient("mcp", code=2)
    user.install(hint)
    assert "skipped" not in user.ambient("setup claude-code")
    assert "lacks blinker" in asyncio.run(user.ask_mcp("briefing"))
    assert "lacks blinker" in user.begin_conversation()

    before, source = user.daemon(), user.clone / "ambient_awareness/link/version.py"
    source.write_text(re.sub(r'(__version__ = )".*"', r'\1"99"', source.read_text()))
    user.install(UPGRADES[installer])
    assert user.ambient("--version") == "ambient 99\n"
    assert "lacks blinker" in user.begin_conversation()
    assert user.daemon() != before
    assert "already set up" in user.ambient("setup claude-code")
    assert "lacks blinker" in asyncio.run(user.ask_mcp("briefing"))
