import json
import os
import shlex
import stat
import tomllib
from pathlib import Path

import pytest

from ambient_awareness.hooks.agents import NAMES
from tests.launcher import write_launcher

pytestmark = pytest.mark.slow

THEIRS = {"hooks": [{"type": "command", "command": "notify-send done"}]}
SETTINGS = {
    ".claude/settings.json": json.dumps({"hooks": {"Stop": [THEIRS], "PreToolUse": []}}, indent=4),
    ".claude.json": '{"mcpServers":{},"name":"Zoë"}',
    ".codex/hooks.json": '{"hooks":{"SessionStart":[]}}',
    ".codex/config.toml": '# Mine\r\n[mcp_servers.b]\r\ncommand = "b"\r\n\r\n# Last\r\n[tui]',
    ".gemini/settings.json": '\ufeff{\r\n\t// Mine\r\n\t"ui": {} /* Dark */\r\n}\r\n',
    ".config/opencode/opencode.jsonc": '{\n  "mcp": {\n    "b": {}, // Mine\n  },\n}\n',
    ".copilot/settings.json": '// Mine\n{"hooks": {"preToolUse": [{"bash": "true"}]}}',
    ".qwen/settings.json": '{"$version": 4}',
}


def commands_in(path):
    hooks = json.loads(path.read_text())["hooks"]
    return {
        event: [hook["command"] for group in groups for hook in group["hooks"]]
        for event, groups in hooks.items()
    }


def words_of(command):
    """Without the folders that a hook is handed off Linux."""
    program, *rest = shlex.split(command.partition(" --state-folder ")[0])
    return [Path(program), *rest]


def test_it_keeps_the_users_settings_is_safe_to_repeat_and_is_undone_exactly(home):
    for name, text in SETTINGS.items():
        home.write(name, text)
    home.write(".pi/agent/settings.json", "{}")
    before = home.tree()
    said = home.run("setup")
    set_up = home.tree()
    for name in SETTINGS:
        assert str(home.path / name) in said
        rest = iter(set_up[name])
        assert all(byte in rest for byte in before[name]), "something was taken out or moved"
        if b"\r\n" in before[name]:
            assert b"\n" not in set_up[name].replace(b"\r\n", b"")
    theirs, ours = commands_in(home.path / ".claude/settings.json")["Stop"]
    assert (theirs, words_of(ours)) == ("notify-send done", [home.program, "hook", "claude-code"])
    assert not any(b"trust" in data for data in set_up.values() if data)
    assert home.run("setup") == "".join(f"{name}: already set up\n" for name in NAMES)
    assert home.tree() == set_up
    home.run("setup", "--remove")
    assert home.tree() == before
    assert home.run("setup", "--remove").count("nothing to remove") == len(NAMES)


@pytest.mark.parametrize("scope", [[], ["--project"]])
def test_removing_takes_away_the_files_and_folders_that_it_made(home, scope):
    before = home.tree(), home.tree(home.project)
    said = home.run("setup", *NAMES, *scope)
    assert said.count("do not commit") == len(NAMES) * len(scope)
    assert bool(home.tree()) != bool(scope)
    home.run("setup", "--remove", *scope)
    assert (home.tree(), home.tree(home.project)) == before


@pytest.mark.parametrize("text", ["", "\n", "{}"])
def test_an_empty_file_is_left_as_it_was(home, text):
    path = home.write(".gemini/settings.json", text)
    assert "gemini: set up" in home.run("setup")
    home.run("setup", "--remove")
    assert path.read_text() == text


def test_a_file_that_setup_once_made_is_not_later_taken_for_a_blank_one(home):
    home.run("setup", "qwen")
    home.run("setup", "qwen", "--remove")
    path = home.write(".qwen/settings.json", "{}\n")
    home.run("setup", "qwen")
    home.run("setup", "qwen", "--remove")
    assert path.read_text() == "{}\n"


def test_removing_keeps_what_was_added_since(home):
    home.run("setup", "codex")
    hooks, config = home.path / ".codex/hooks.json", home.path / ".codex/config.toml"
    data = json.loads(hooks.read_text())
    data["hooks"]["Stop"][0]["hooks"] += THEIRS["hooks"]
    hooks.write_text(json.dumps(data))
    config.write_text(config.read_text() + "\n# Mine\n[tui]\na = 1\n")
    home.run("setup", "--remove")
    assert json.loads(hooks.read_text()) == {"hooks": {"Stop": [THEIRS]}}
    assert config.read_text() == "# Mine\n[tui]\na = 1\n"


@pytest.mark.parametrize(
    ("ours", "left"),
    [
        (
            "[mcp_servers.ambient]\ncommand='ambient' # Ours\nargs=['mcp']\n\n# Mine\n[tui]\n",
            "# Mine\n[tui]\n",
        ),
        (
            "[mcp_servers.ambient]\ncommand='ambient'\nargs=['mcp']\n"
            "[mcp_servers.ambient.env]\nA='1'\n\n# Mine\n[mcp_servers.b]\ncommand='b'\n",
            "# Mine\n[mcp_servers.b]\ncommand='b'\n",
        ),
    ],
)
def test_a_server_that_the_user_rewrote_is_removed_without_the_comment_below(home, ours, left):
    config = home.write(".codex/config.toml", "a = 1\n" + ours)
    home.run("setup", "--remove")
    assert config.read_text() == "a = 1\n" + left


@pytest.mark.parametrize("text", ["mcp_servers = {b = {command = 'b'}}", "mcp_servers.b.x = 1\n"])
def test_servers_in_other_toml_forms_are_kept(home, text):
    config = home.write(".codex/config.toml", text)
    home.run("setup")
    assert tomllib.loads(config.read_text())["mcp_servers"].keys() == {"b", "ambient"}
    home.run("setup", "--remove")
    assert tomllib.loads(config.read_text()) == tomllib.loads(text)


def test_the_first_releases_entries_are_upgraded_with_their_options(home):
    old = {"type": "command", "command": "/old/ambient hook claude-code --store '/a b'"}
    events = dict.fromkeys(("SessionStart", "UserPromptSubmit", "Stop"), ({"hooks": [old]},))
    (path := home.project / ".claude/settings.json").parent.mkdir()
    path.write_text(json.dumps({"hooks": events}))
    said = home.run("setup", "claude-code", "--project")
    assert ".claude/settings.json and .mcp.json: do not" in said.replace(os.sep, "/")
    new = [home.program, "hook", "claude-code", "--store", "/a b"]
    assert {"Stop", "PostToolUse"} < commands_in(path).keys()
    assert all([*map(words_of, each)] == [new] for each in commands_in(path).values())
    assert not path.with_name("settings.local.json").exists()
    server = json.loads((home.project / ".mcp.json").read_text())["mcpServers"]["ambient"]
    assert server["args"] == ["mcp", "--profile", "coding", "--store", "/a b"]


@pytest.mark.parametrize(
    ("command", "is_ours"),
    [
        ("uv run ambient hook codex", True),
        ('"$HOME"/bin/ambient hook codex', True),
        ("ambient hook codex; notify-send done", False),
    ],
)
def test_a_command_that_the_user_wrote_is_not_rewritten(home, command, is_ours):
    group = {"hooks": [{"type": "command", "command": command}]}
    path = home.write(".codex/hooks.json", json.dumps({"hooks": {"Stop": [group]}}))
    home.run("setup")
    assert commands_in(path)["Stop"][0] == command
    assert len(commands_in(path)["Stop"]) == (1 if is_ours else 2)
    home.run("setup", "--remove")
    assert ("ambient" in path.read_text()) != is_ours


def test_a_moved_program_is_named_by_status_and_mended_by_setup(home, tmp_path):
    home.run("setup", *NAMES)
    home.program.unlink()
    home.program = write_launcher(tmp_path / "moved")
    assert home.run("status").count("is gone; run ambient setup again") == len(NAMES)
    assert home.run("setup").count("updated the MCP server") == len(NAMES) - 1  # pi has none.
    assert not any(b"a bin" in data for data in home.tree().values() if data)


@pytest.mark.parametrize(
    ("agent", "name", "text", "cause"),
    [
        ("claude-code", ".claude.json", '{\n"a": 1\n"b": 2}', "line 3: Expecting ','"),
        ("claude-code", ".claude/settings.json", "{\n// Mine\n}", "line 2: This file may not"),
        ("claude-code", ".claude/settings.json", '{"hooks":\n{"Stop": 1}}', "line 2: hooks.Stop"),
        ("codex", ".codex/config.toml", "a = 1\nb =\n", "line 2"),
        ("codex", ".codex/config.toml", "\nmcp_servers = 1", "line 2: mcp_servers"),
        ("codex", ".codex/config.toml", "a." * 40 + "a = 1", "a key has over 32 parts"),
        ("codex", ".codex/hooks.json", "[]", "line 1: the file must be an object"),
        ("gemini", ".gemini/settings.json", '{\n"a": 1,\n}', "line 2: A comma"),
        ("gemini", ".gemini/settings.json", b'{\n"\xe9": 1}', "line 2: not UTF-8"),
        ("opencode", ".config/opencode/plugins/ambient.js", "// Mine", "line 1: this plug-in"),
    ],
)
def test_a_config_that_it_cannot_read_is_refused_and_nothing_changes(
    home, agent, name, text, cause
):
    path = home.write(name, text)
    before = home.tree()
    said = home.run("setup", agent, code=2)
    assert str(path) in said
    assert cause in said
    assert home.tree() == before


def test_one_agents_refusal_does_not_stop_the_next(home):
    home.write(".claude/settings.json", "{")
    assert "gemini: set up" in home.run("setup", "claude-code", "gemini", code=2)
    assert "claude-code: not set up; " + str(home.path / ".claude") in home.run("status")


@pytest.mark.not_on_windows("Wine makes no symbolic links")
def test_links_and_permissions_are_kept(home):
    real = home.write("dotfiles/gemini.json", "{}\n")
    real.chmod(0o640)
    (link := home.path / ".gemini/settings.json").parent.mkdir()
    link.symlink_to(real)
    home.run("setup")
    assert link.is_symlink()
    assert "hooks" in json.loads(real.read_text())
    assert stat.S_IMODE(real.stat().st_mode) == 0o640
    home.run("setup", "--remove")
    assert link.read_text() == "{}\n"


@pytest.mark.parametrize(
    ("agent", "link", "target"),
    [
        ("claude-code", ".mcp.json", "../home/mine.json"),
        ("claude-code", ".claude", "../home"),
        ("gemini", ".gemini/settings.json", "../home/not/there"),
        ("opencode", ".opencode/plugins/ambient.js", ".git/index.lock"),
    ],
)
@pytest.mark.not_on_windows("Wine makes no symbolic links")
def test_a_link_in_a_project_cannot_send_a_write_elsewhere(home, agent, link, target):
    home.write("mine.json", "{}")
    (home.project / link).parent.mkdir(parents=True, exist_ok=True)
    (home.project / link).symlink_to(os.path.normpath(home.project / target))
    before = home.tree(), home.tree(home.project)
    assert "not one of the project's files" in home.run("setup", agent, "--project", code=2)
    assert (home.tree(), home.tree(home.project)) == before


@pytest.mark.not_on_windows("Wine makes no symbolic links")
def test_a_link_within_a_project_is_followed(home):
    (home.project / "agents").mkdir()
    (home.project / ".gemini").symlink_to("agents")
    home.run("setup", "gemini", "--project")
    assert "hooks" in json.loads((home.project / "agents/settings.json").read_text())


def test_a_hard_link_is_kept(home):
    settings = home.write(".gemini/settings.json", "{}\n")
    (other := home.path / "dotfile").hardlink_to(settings)
    home.run("setup")
    assert other.samefile(settings) and "hooks" in json.loads(other.read_text())
    home.run("setup", "--remove")
    assert other.samefile(settings)
    assert home.tree() == {".gemini": False, ".gemini/settings.json": b"{}\n", "dotfile": b"{}\n"}


def test_removal_reaches_the_hard_links_of_the_files_that_setup_made(home, tmp_path):
    home.run("setup", *NAMES)
    made = [path for path in home.path.rglob("*") if path.is_file()]
    links = [tmp_path / f"link{number}" for number in range(len(made))]
    for link, path in zip(links, made, strict=True):
        link.hardlink_to(path)
    home.run("setup", "--remove")
    assert links and not any("ambient" in link.read_text() for link in links)
    home.run("setup", *NAMES)
    assert all("ambient" in link.read_text() for link in links)


@pytest.mark.not_on_windows("Windows has no chown")
def test_the_owner_and_group_are_kept(home):
    settings = home.write(".gemini/settings.json", "{}\n")
    owner = (
        (12345, 12345) if os.geteuid() == 0 else (os.geteuid(), [os.getegid(), *os.getgroups()][-1])
    )
    os.chown(settings, *owner)
    home.run("setup")
    assert (settings.stat().st_uid, settings.stat().st_gid) == owner


def test_each_agents_variable_says_where_its_config_is(home, tmp_path):
    names = ["CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME"]
    names += ["COPILOT_HOME", "QWEN_HOME", "PI_CODING_AGENT_DIR"]
    home.environ |= {name: str(tmp_path / "to" / name) for name in names}
    home.run("setup", *NAMES)
    assert not home.tree()
    assert {name for name, data in home.tree(tmp_path / "to").items() if data} == {
        "CLAUDE_CONFIG_DIR/.claude.json",
        "CLAUDE_CONFIG_DIR/settings.json",
        "CODEX_HOME/config.toml",
        "CODEX_HOME/hooks.json",
        "COPILOT_HOME/mcp-config.json",
        "COPILOT_HOME/settings.json",
        "GEMINI_CLI_HOME/.gemini/settings.json",
        "PI_CODING_AGENT_DIR/extensions/ambient.js",
        "QWEN_HOME/settings.json",
        "XDG_CONFIG_HOME/opencode/opencode.json",
        "XDG_CONFIG_HOME/opencode/plugins/ambient.js",
    }


def test_it_finds_agents_without_running_them(home):
    assert "found no coding agent" in home.run("setup", code=2)
    program = home.write(
        f"bin/codex{'.cmd' * (os.name == 'nt')}", f"#!/bin/sh\n: > {home.path}/ran\n"
    )
    program.chmod(0o755)
    home.environ["PATH"] = str(program.parent)
    said = home.run("setup")
    assert [line for line in said.splitlines() if line[0] != " "] == ["codex: set up"]
    assert not (home.path / "ran").exists()


def test_without_the_mcp_extra_only_the_hooks_are_set_up(home, tmp_path):
    home.program = write_launcher(tmp_path / "lean", "sys.modules['mcp'] = None")
    assert "needs the 'mcp' extra" in home.run("setup", "codex")
    assert set(home.tree()) == {".codex", ".codex/hooks.json"}


def test_with_too_old_an_mcp_only_the_hooks_are_set_up(home, tmp_path):
    (folder := tmp_path / "old/mcp-1.9.0.dist-info").mkdir(parents=True)
    (folder / "METADATA").write_text("Metadata-Version: 2.1\nName: mcp\nVersion: 1.9.0\n")
    home.program = write_launcher(folder.parent, f"sys.path.insert(0, {str(folder.parent)!r})")
    assert "or newer, and 1.9.0 is installed" in home.run("setup", "codex")
    assert set(home.tree()) == {".codex", ".codex/hooks.json"}


def test_another_server_of_our_name_is_left_alone(home):
    path = home.write(".claude.json", text := '{"mcpServers": {"ambient": {"command": "music"}}}')
    assert "you have another" in home.run("setup", "claude-code")
    home.run("setup", "--remove")
    assert path.read_text() == text


def test_status_says_when_each_hook_last_ran(home):
    home.run("setup", "codex", "gemini")
    home.environ["AMBIENT_DAEMON"] = "0"
    home.run("hook", "codex", input='{"session_id": "s", "hook_event_name": "SessionStart"}')
    said = home.run("status")
    assert "claude-code: not set up\n" in said
    assert "codex: set up (user); its hook last ran " in said
    assert "gemini: set up (user); its hook has not run in this project" in said


@pytest.mark.parametrize("agent", NAMES)
def test_the_printed_config_has_the_options(home, agent):
    said = home.run("hook", agent, "--print-config", "--config", "my.toml", "--profile", "ops")
    assert (home.project / "my.toml").as_posix() in said.replace("\\\\", "/")
    assert "--profile" in said


def test_status_names_the_hooks_that_are_missing(home):
    group = [{"hooks": [{"type": "command", "command": "ambient hook claude-code"}]}]
    hooks = dict.fromkeys(("SessionStart", "UserPromptSubmit", "Stop"), group)
    home.write(".claude/settings.json", json.dumps({"hooks": hooks}))
    said = home.run("status")
    assert "claude-code: partly set up (user)" in said and "PreToolUse" in said
    home.run("setup", "claude-code")
    assert "claude-code: set up (user)" in home.run("status")


@pytest.mark.parametrize(("added", "removed"), [([], ["--project"]), (["--project"], [])])
def test_removing_says_what_is_left_in_the_other_scope(home, added, removed):
    home.run("setup", "codex", *added)
    assert "still set up" in home.run("setup", "codex", "--remove", *removed)
    assert "still set up" not in home.run("setup", "codex", "--remove", *added)


@pytest.mark.parametrize("names", [("claude-code", "copilot"), ("copilot", "claude-code")])
def test_a_server_that_two_agents_share_goes_with_the_last(home, names):
    home.run("setup", *names, "--project")
    for name, is_left in zip(names, (True, False), strict=True):
        home.run("setup", name, "--project", "--remove")
        assert (home.project / ".mcp.json").exists() == is_left
