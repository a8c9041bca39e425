"""What `setup` writes on Windows, in the shells that agents run it in."""

import json
import shlex
import subprocess
import sys

import pytest

from ambient_awareness.hooks.setup import commands
from ambient_awareness.hooks.setup.agents import AGENTS
from ambient_awareness.hooks.setup.files import Refusal
from ambient_awareness.hooks.setup.registering import AgentConfig
from ambient_awareness.link import folders
from tests.programs import program

FOLDERS = [
    *("plain", "Jo Lee", "O'Neil", "O\u2019Neil's", "R&D", "%PATH%", "a$ b", "Zoë 山田"),
    *("Program Files (x86)", "a;b,c`d^e!f#g@h", "[1] {2}", "\u201cx\u201d \u2013y"),
]
OLD, NEW = r"C:\Users\O'Neil\old\ambient.exe", r"C:\Users\Jo Lee\Scripts\ambient.exe"
WRITTEN = "C:/Users/Jo' Lee/Scripts/ambient.exe' hook gemini"


@pytest.fixture(autouse=True)
def windows(monkeypatch):
    monkeypatch.setattr(commands, "IS_WINDOWS", True)
    monkeypatch.setattr(folders, "NEEDS_PLATFORMDIRS", False)


@pytest.mark.skipif(sys.platform == "win32", reason="its program is a shell script")
@pytest.mark.parametrize("shell", ["bash -c", "pwsh -NoProfile -Command"])
def test_bash_and_powershell_run_the_same_command(shell, tmp_path):
    (name, *options), lines = shell.split(), []
    for folder in (tmp_path / each for each in FOLDERS):
        folder.mkdir()
        (path := folder / "ambient.exe").write_text('#!/bin/sh\nprintf "%s|" "$0" "$@"; echo\n')
        path.chmod(0o755)
        lines.append([str(path), "hook", "codex", "--state-folder", str(folder)])
    words = [program(name), *options, "\n".join(map(commands.join, lines))]
    done = subprocess.run(words, capture_output=True, encoding="utf-8", timeout=120)
    assert done.stdout.splitlines() == ["|".join([*each, ""]) for each in lines], done.stderr


@pytest.mark.skipif(sys.platform != "win32", reason="needs cmd.exe")
def test_cmd_runs_a_command_that_needs_no_quotes():
    command = commands.join([sys.executable, "-m", "platform"])
    done = subprocess.run(command, shell=True, capture_output=True, text=True, timeout=60)
    assert done.stdout.startswith("Windows")


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_command_is_known_again_and_updated(folder):
    command = commands.join([rf"C:\{folder}\ambient.exe", "hook", "gemini"])
    assert commands.hook_words(command, "gemini")[0] == f"C:/{folder}/ambient.exe"
    assert (
        commands.with_program(f"{command} --profile x", "gemini", NEW) == f"{WRITTEN} --profile x"
    )


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (shlex.join([OLD, "hook", "gemini"]), WRITTEN),
        (
            shlex.join([OLD, "hook", "gemini", "--store", r"D:\it's"]),
            f"""{WRITTEN} --store D:/it"'"'s'""",
        ),
        (r"& 'C:\by hand\ambient.EXE' hook gemini", None),
        (r"C:\tools\ambient.exe hook gemini", None),
    ],
)
def test_setup_adds_no_second_hook_and_removes_the_first(before, after, tmp_path):
    def written():
        groups = json.loads(path.read_text()).get("hooks", {}).values()
        return {hook["command"] for each in groups for group in each for hook in group["hooks"]}

    (path := tmp_path / ".gemini/settings.json").parent.mkdir()
    path.write_text(json.dumps({"hooks": {"BeforeAgent": [{"hooks": [{"command": before}]}]}}))
    AgentConfig(AGENTS["gemini"], tmp_path).add(NEW)
    assert written() == {after or before}
    assert not AgentConfig(AGENTS["gemini"], tmp_path).add(NEW).changed
    AgentConfig(AGENTS["gemini"], tmp_path).remove()
    assert not written()


def test_a_path_that_an_agent_would_expand_is_never_written(tmp_path, monkeypatch):
    with pytest.raises(Refusal, match="misread"):
        AgentConfig(AGENTS["gemini"], tmp_path).add(r"C:\a$b\ambient.exe")
    monkeypatch.setattr(folders, "NEEDS_PLATFORMDIRS", True)
    folders.use_folder("state", str(tmp_path / "a$b"))
    folders.use_folder("config", r"C:\a b")
    AgentConfig(AGENTS["gemini"], tmp_path).add(NEW)
    assert (
        f"\"{WRITTEN} --config-folder C:/a' b'\""
        in (tmp_path / ".gemini/settings.json").read_text()
    )


def test_the_program_is_found_though_its_launcher_drops_the_ending(tmp_path, monkeypatch):
    (path := tmp_path / "ambient.exe").touch(0o755)
    monkeypatch.setattr(sys, "argv", [str(tmp_path / "ambient")])
    assert commands.program() == str(path)


def test_qwen_is_told_to_run_its_hooks_in_powershell(tmp_path):
    AgentConfig(AGENTS["qwen"], tmp_path).add(NEW)
    groups = json.loads((tmp_path / ".qwen/settings.json").read_text())["hooks"].values()
    shells = {hook["shell"] for each in groups for group in each for hook in group["hooks"]}
    assert shells == {"powershell"}
