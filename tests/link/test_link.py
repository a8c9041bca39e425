"""What stands in for a library in a hook's process gives that library's answers."""

import json
import os
import shlex

import platformdirs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ambient_awareness.link import folders, journal, light_json

SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
VALUES = st.recursive(SCALARS, lambda each: st.lists(each) | st.dictionaries(st.text(), each))


@pytest.mark.slow
@given(VALUES, st.booleans())
def test_json_is_written_and_read_as_the_standard_library_does(value, sort_keys):
    assert light_json.dumps(value, sort_keys=sort_keys) == json.dumps(value, sort_keys=sort_keys)
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        text = f" {json.dumps(value, ensure_ascii=False)}\n"
        assert light_json.loads(text.encode(encoding)) == value


@pytest.mark.parametrize("text", ["", "{", '{"a" 1}', '"open', "[1,]", "1 2"])
def test_bad_json_is_a_value_error_also_before_json_is_imported(python, text):
    code = f"from ambient_awareness.link import light_json; light_json.loads({text.encode()})"
    assert "JSONDecodeError" in python(code).stderr


@pytest.mark.parametrize("has_variables", [True, False])
def test_the_users_folders_are_those_of_platformdirs(monkeypatch, has_variables):
    for name in () if has_variables else ("XDG_STATE_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name)
    for kind in folders.KINDS:
        folders.use_folder(kind, "")
    theirs = platformdirs.PlatformDirs("ambient-awareness", appauthor=False)
    ours = [folders.user_folder(kind) for kind in ("state", "config")]
    assert ours == [theirs.user_state_dir, theirs.user_config_dir]


@pytest.mark.slow
def test_where_that_takes_platformdirs_setup_hands_a_hook_its_folders(python, git, own_home):
    elsewhere = "from ambient_awareness.link import folders; folders.NEEDS_PLATFORMDIRS = True; "
    main = "from ambient_awareness.cli import main; main()"
    assert python(elsewhere + main, "setup", "claude-code").returncode == 0
    settings = json.loads((own_home / ".claude/settings.json").read_text())
    words = shlex.split(settings["hooks"]["SessionStart"][0]["hooks"][0]["command"])[1:]
    event = json.dumps({"hook_event_name": "SessionStart", "session_id": "a", "cwd": str(git.path)})
    lacking = "import sys; sys.modules['platformdirs'] = None; "
    assert "Git: main" in python(lacking + elsewhere + main, *words, input=event).stdout
    assert (
        "Git: main"
        in python(elsewhere + main, *words[:2], input=event.replace('"a"', '"b"')).stdout
    )


def test_a_files_version_shows_an_edit_that_keeps_its_size(tmp_path):
    (path := tmp_path / "config.toml").write_text("a = 1")
    os.utime(path, (1e9, 1e9))
    before = folders.version_of(str(path))
    path.write_text("a = 2")
    assert folders.version_of(str(path)) != before


def test_a_journal_forgets_its_start_also_after_a_reader_had_it_open(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "KEPT_BYTES", 30)
    journal.append(path := str(tmp_path / "log"), {"n": 0})
    with open(path, "rb"):
        for number in range(1, 6):
            journal.append(path, {"n": number})
    for number in range(6, 30):
        journal.append(path, {"n": number})
    kept = [each["n"] for each in journal.read(path)]
    assert 3 <= len(kept) <= 8 and kept == [*range(30 - len(kept), 30)]
