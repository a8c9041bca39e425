"""The user's file, the project's and `--config`."""

import gzip
import os
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from ambient_awareness import Awareness, Config
from ambient_awareness.config import files as config_files
from ambient_awareness.config import loading as config
from ambient_awareness.config.loading import ConfigError, load_layers
from ambient_awareness.events.core import MIN_TOKENS
from ambient_awareness.link.folders import user_config
from ambient_awareness.renderers.profiles import PROFILES

SECRET = "hunter2hunter2"


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Writes the files, and gives the arguments of `load_layers` and `settings`."""
    monkeypatch.setenv("AMBIENT_CONFIG", str(tmp_path / "config.toml"))

    def files(user="", project=None, given=None):
        for name, text in (("config.toml", user), (".ambient.toml", project), ("g.toml", given)):
            if text is not None:
                (tmp_path / name).write_text(text)
        return str(tmp_path), None if given is None else str(tmp_path / "g.toml")

    return files


def test_the_light_modules_copies_are_those_of_the_library():
    assert (config_files.PROFILES, config_files.PROJECT_TOKENS[0]) == (tuple(PROFILES), MIN_TOKENS)


def test_a_later_file_wins(files, capsys):
    where = files(
        'owner = "Ann"\nprofile = "ops"\nmax_tokens = 300',
        'profile = "coding"\nmax_tokens = 400',
        "max_tokens = 500",
    )
    expected = {"owner": "Ann", "profile": "coding", "max_tokens": 500}
    assert (load_layers(*where), config_files.settings(*where)) == (Config(**expected), expected)
    assert capsys.readouterr().err == ""


def test_the_library_reads_none_of_them(files, tmp_path):
    files('profile = "ops"', 'profile = "ops"')
    with Awareness(tmp_path, config={"sources": []}) as aware:
        assert aware.state.settings.profile == "full"


@pytest.mark.skipif(sys.platform != "linux", reason="XDG")
def test_the_users_file_is_never_found_by_a_relative_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_HOME", "here")
    assert user_config() == f"{tmp_path}/.config/ambient-awareness/config.toml"


def test_tables_merge_and_no_token_follows_to_another_url(files):
    user = """
webhook = { url = "http://one.test", token_env = "ONE" }
nats = "nats://one.test"
rules = { disk = { above = 80, ticks = 2 }, cpu = { above = 70 } }
processes = { db = { name = "postgres" }, web = {} }
"""
    given = """
webhook = { url = "http://two.test" }
nats = { role = "agent" }
rules = { disk = { above = 90 }, cpu = { below = 1 } }
processes = { db = { pid_file = "db.pid" } }
"""
    assert load_layers(*files(user, None, given)) == Config(
        webhook="http://two.test",
        nats={"url": "nats://one.test", "role": "agent"},
        rules={"disk": {"above": 90, "ticks": 2}, "cpu": {"below": 1}},
        processes={"db": {"pid_file": "db.pid"}, "web": {}},
    )


def test_a_project_sets_only_what_is_shown_and_the_rest_is_named(files, capsys):
    project = f"""
sections = ["git", "{SECRET}"]
max_tokens = 999999
keep_prompts = true
webhook = "http://{SECRET}.test"
"\\u001b[2J" = 1
[plugins.{SECRET}]
"""
    where = files(project=project)
    assert load_layers(*where) == Config(sections=["git"], max_tokens=2000)
    assert config_files.settings(*where).keys() == {"sections", "max_tokens"}
    said = capsys.readouterr().err
    assert "not applied: keep_prompts, webhook, plugins, 1 with an odd name" in said
    assert "1 of its sections" in said and SECRET not in said and "\x1b" not in said


def test_a_project_does_not_widen_what_the_user_narrowed(files, capsys):
    where = files(
        'profile = "Customer"\nsections = ["Facts", "notes"]',
        'profile = "full"\nsections = ["facts", "git"]',
    )
    expected = {"profile": "customer", "sections": ["facts"]}
    assert (load_layers(*where), config_files.settings(*where)) == (Config(**expected), expected)
    assert capsys.readouterr().err.count("not applied") == 2


def test_a_projects_file_that_is_given_as_config_applies_whole(files, capsys):
    project, _ = files(project='owner = "Ann"')
    assert load_layers(project, f"{project}/.ambient.toml").owner == "Ann"
    assert capsys.readouterr().err == ""


def link_to_a_secret(path):
    path.with_name("secret").write_text(f'{SECRET} = "{SECRET}"')
    path.symlink_to("secret")


@pytest.mark.parametrize(
    ("make_it", "cause"),
    [
        (link_to_a_secret, "plain file"),
        (os.mkfifo, "plain file"),
        (Path.mkdir, "plain file"),
        (lambda path: path.write_text("a." * 100_000 + "a = 1"), "over 8 KiB"),
        (lambda path: path.write_bytes(gzip.compress(b"#" * 10**7)), "over 8 KiB"),
        (lambda path: path.write_bytes(gzip.compress(b"")[:10] + b"\xff" * 30), "not UTF-8"),
        (lambda path: path.write_text(f"[{SECRET}]\n[{SECRET}]"), ":2: not valid TOML"),
        (lambda path: path.write_text("a = " + "[" * 4000), "nested too deeply"),
        (lambda path: path.write_text(f'profile = "{SECRET}"'), "profile must be"),
        (lambda path: path.write_text(f'max_tokens = "{SECRET}"'), "max_tokens must be"),
        (lambda path: path.write_text(f'sections = "{SECRET}"'), "sections must be"),
    ],
)
def test_a_bad_project_file_is_named_and_never_quoted(files, tmp_path, capsys, make_it, cause):
    where = files('owner = "Ann"')
    make_it(tmp_path / ".ambient.toml")
    with pytest.raises(ConfigError, match=cause) as caught:
        load_layers(*where)
    assert load_layers(*where, lenient=True) == Config(owner="Ann")
    assert config_files.settings(*where) == {"owner": "Ann"}
    said = capsys.readouterr().err
    assert cause in said and ".ambient.toml" in said and SECRET not in said + str(caught.value)


def test_an_error_names_its_own_file_and_line(files, capsys):
    where = files('owner = "Ann"', None, "\n\nmax_token = 300")
    with pytest.raises(ConfigError, match=r"g\.toml:3: .*did you mean 'max_tokens'"):
        load_layers(*where)
    assert load_layers(*where, lenient=True) == Config(owner="Ann")
    assert "passed over" in capsys.readouterr().err


def test_a_file_that_was_named_and_is_missing_is_told(files, capsys):
    project, _ = files(user=None)
    with pytest.raises(ConfigError, match="No such file"):
        load_layers(project, f"{project}/absent.toml")
    assert "AMBIENT_CONFIG" in capsys.readouterr().err


def test_only_true_keeps_prompts(files):
    assert config_files.settings(*files('keep_prompts = "false"')) == {"keep_prompts": False}


@pytest.mark.slow
def test_serve_reads_them(files, tmp_path, until):
    files('sources = []\nsections = ["facts", "goals"]', 'sections = ["goals"]\ndaemon = false')
    store, code = tmp_path / "store", "from ambient_awareness.cli import main; main()"
    command = [sys.executable, "-c", code, "serve", "--port", "0", "--store", store]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        try:
            until((store / "server").exists)
            url, token = ((store / name).read_text().strip() for name in ("server", "token"))
            headers = {"authorization": f"Bearer {token}"}
            with httpx.Client(base_url=url, headers=headers, trust_env=False) as http:
                fact = {"kind": "fact", "name": "Cart", "text": "empty"}
                http.post("/events", json=[fact, {"kind": "goal", "name": "ship", "progress": 0}])
                assert "Cart" not in until(
                    lambda: "ship" in (text := http.get("/briefing").text) and text
                )
        finally:
            process.kill()
        assert "not applied: daemon" in process.stderr.read()


def test_a_misspelt_section_of_a_project_gets_a_hint(files, capsys):
    assert load_layers(*files(project='sections = ["git", "test"]')) == Config(sections=["git"])
    assert "1 of its sections (did you mean 'tests'?)" in capsys.readouterr().err


@pytest.mark.parametrize("sources", [[], ["backends"]])
def test_a_table_whose_source_is_off_is_named_in_the_log(sources, caplog):
    config.load_config({"sources": sources, "backends": {"shop": "http://127.0.0.1:1"}})
    assert ("'backends' has no effect" in caplog.text) == (not sources)


def test_what_any_file_mutes_is_muted_and_a_project_cannot_set_the_guard(files, capsys):
    where = files("guard = 'Ask'\nmute = ['a']", "guard = 'off'\nmute = ['b']", "mute = ['c']")
    expected = {"guard": "ask", "mute": ["a", "b", "c"]}
    assert (load_layers(*where), config_files.settings(*where)) == (Config(**expected), expected)
    assert "not applied: guard" in capsys.readouterr().err


@pytest.mark.parametrize("origin", ["user", "project"])
@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (repr(SECRET), "must be a list of patterns"),
        ("[1]", "must be a list of patterns"),
        ("['']", "patterns of 1 to 200 characters"),
        (repr([SECRET * 20]), "patterns of 1 to 200 characters"),
        (repr(["a"] * 501), "must have at most"),
    ],
    ids=range(5),
)
def test_a_bad_mute_is_named_and_mutes_nothing(files, origin, value, cause):
    where = files(**{origin: f"mute = {value}"})
    with pytest.raises(ConfigError, match=f"mute.*{cause}") as refused:
        load_layers(*where)
    assert origin == "user" or SECRET not in str(refused.value)
    assert config_files.settings(*where) == {}


def test_a_bad_guard_is_named_and_leaves_the_default(files):
    where = files("guard = false")
    with pytest.raises(ConfigError, match=r"config.toml:1: .*guard.*'hold', 'ask' or 'off'"):
        load_layers(*where)
    assert config_files.settings(*where) == {}
