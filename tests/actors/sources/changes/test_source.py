import json
import os
import threading
import time

import pytest

from ambient_awareness.actors.runtime.clock import SystemClock
from ambient_awareness.events import Change, Problem
from ambient_awareness.renderers.changes import change_words


def age(*paths, seconds=7200):
    for path in paths:
        os.utime(path, (time.time() - seconds,) * 2)


def told(aware):
    return [change_words(each) for each in aware.state.changes]


def looked(aware):
    """The second look has what the git and files sources found in the first."""
    for _ in range(2):
        aware.tick()
    return told(aware)


@pytest.fixture
def start(make):
    def start(folder, *files, config=None, **arguments):
        own = {"sources": ["changes", "git", "files", "logs"], "changes": {"files": files}}
        return make(folder, config=own | (config or {}), clock=SystemClock(), **arguments).start()

    return start


@pytest.fixture
def settings(tmp_path):
    (tmp_path / "app").mkdir()
    (path := tmp_path / "app" / "settings.json").write_text('{"pool_size": 20}')
    age(path)
    return path


@pytest.fixture
def repo(git, monkeypatch):
    """Its commit and its file are old."""
    with monkeypatch.context() as patch:
        patch.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00")
        git("commit", "--amend", "--no-edit")
    age(git.path / "a.txt")

    def commit(subject, **files):
        for name, text in files.items():
            (git.path / name.replace("_", ".")).write_text(text)
        git("add", ".")
        git("commit", "-m", subject)
        return git("rev-parse", "--short=7", "HEAD").strip()

    git.commit = commit
    return git


def test_without_its_table_it_does_not_run(make, settings):
    aware = make(settings.parent, config={"sources": ["changes"]}).start()
    assert "changes" not in aware.state.sources


@pytest.mark.slow
def test_an_edit_is_noticed_unasked_and_shown_beside_a_problem(start, settings, until, line):
    aware = start(settings.parent, "*.json")
    (new := settings.with_name("new")).write_text('{"pool_size": 2}')
    new.replace(settings)
    until(lambda: told(aware))
    assert line(aware.briefing(profile="ops").text, "Changes") is None
    aware.emit(Problem(key="shop", text="shop answers 500"))
    aware.flush()
    shown = line(aware.briefing(profile="ops").text, "Changes")
    assert shown.endswith(" before: settings.json: pool_size 20 → 2")
    aware.stop()
    until(lambda: "ambient changes" not in [each.name for each in threading.enumerate()])


def test_a_swap_of_links_as_in_a_config_map_is_an_edit(start, tmp_path):
    for version in "12":
        (tmp_path / f"..{version}").mkdir()
        (path := tmp_path / f"..{version}" / "app.yaml").write_text(f"pool: {version}\n")
        age(path)
    (tmp_path / "..data").symlink_to("..1")
    (tmp_path / "app.yaml").symlink_to("..data/app.yaml")
    aware = start(None, str(tmp_path / "*.yaml"))
    (tmp_path / "..new").symlink_to("..2")
    (tmp_path / "..new").replace(tmp_path / "..data")
    assert looked(aware) == ["app.yaml: pool 1 → 2"]


def test_a_half_written_file_is_waited_for(start, settings):
    aware = start(settings.parent, "settings.json")
    for part in ("", '{"pool_size": 3'):
        settings.write_text(part)
        assert looked(aware) == []
    settings.write_text('{"pool_size": 30}')
    assert looked(aware) == ["settings.json: pool_size 20 → 30"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_the_encoding_and_line_ends_are_no_change(start, settings, encoding):
    aware = start(settings.parent, "settings.json")
    settings.write_bytes('{\r\n"pool_size": 20, "a": "é"}'.encode(encoding))
    assert looked(aware) == ["settings.json: a none → é"]


@pytest.mark.slow
def test_a_file_may_come_change_its_permissions_and_go(start, tmp_path, until):
    aware, path = start(None, str(tmp_path / "a.ini")), tmp_path / "a.ini"
    path.touch(0o600)
    path.write_text("a=1")
    assert looked(aware) == ["a.ini created"]
    path.chmod(0o400)
    assert looked(aware)[1:] == ["a.ini permissions 600 → 400"]
    path.unlink()
    assert until(lambda: told(aware)[2:]) == ["a.ini removed"]


def test_a_file_that_is_too_large_is_only_said_to_be_edited(start, settings):
    aware = start(settings.parent, "settings.json")
    settings.write_text(json.dumps({"pool_size": "x" * 300_000}))
    assert looked(aware) == ["settings.json edited"]


def test_a_commit_gives_its_subject_paths_and_masked_diff(start, repo):
    aware = start(repo.path)
    files = {"a_txt": "two\n", "_env": "A=walrus\n", "b_yml": "password:\n  a: walrus\nn: 2\n"}
    sha = repo.commit("Lower it", **files)
    assert looked(aware) == [f'commit {sha} "Lower it" (.env, a.txt, b.yml)']
    evidence = aware.state.changes[0].evidence
    assert f" to {sha}\n{sha} Test: Lower it\n" in evidence
    assert "--- a.txt\n  1 -one\n  1 +two\n" in evidence
    assert "+n = 2" in evidence
    assert "walrus" not in evidence


@pytest.mark.slow
def test_old_commits_are_dated_by_their_arrival_and_so_is_a_rollback(start, repo, monkeypatch):
    first = repo("rev-parse", "--short=7", "HEAD").strip()
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2021-01-01T00:00:00")
    repo("switch", "-c", "next")
    repo.commit("One", b_py="1")
    sha = repo.commit("Two", c_py="2")
    repo("switch", "main")
    aware, before = start(repo.path), time.time()
    repo("merge", "next")
    assert looked(aware) == [f'2 commits, the latest {sha} "Two" (b.py, c.py)']
    assert aware.state.changes[0].at >= before
    repo("reset", "--hard", first)
    assert looked(aware)[1:] == [f'back 2 commits, to {first} "Begin" (b.py, c.py)']


def test_a_burst_of_edits_is_one_change_without_logs_or_ignored_files(start, repo):
    (repo.path / ".git/info/exclude").write_text("ignored\n")
    aware = start(repo.path, config={"logs": {"api": "output.txt"}})
    (repo.path / "new").mkdir()
    for name in ("a.txt", "new/b.py", "api.log", "api.log.1", "output.txt", "ignored", "a.txt~"):
        (repo.path / name).write_text("two\n")
    [words] = looked(aware)
    assert set(words.removeprefix("edited ").split(", ")) == {"a.txt", "new/b.py"}
    assert "--- a.txt\n  1 -one\n  1 +two" in aware.state.changes[0].evidence


def test_an_edit_that_is_taken_back_is_a_change_too(start, repo):
    aware = start(repo.path)
    (repo.path / "a.txt").write_text("two\n")
    looked(aware)
    repo("restore", "a.txt")
    assert looked(aware) == ["edited a.txt"] * 2


@pytest.mark.slow
@pytest.mark.parametrize("name", ["beat.json", "named.json", "uploads/{}.json"])
def test_what_changes_all_the_time_is_held_back_and_other_edits_are_not(start, repo, name):
    aware, times = start(repo.path, "named.json"), set()
    (repo.path / "uploads").mkdir()
    for number in range(25):
        (repo.path / name.format(number)).write_text(json.dumps({"n": number}))
        looked(aware)
        times |= {each.at for each in aware.state.changes}
    assert 5 <= len(times) <= 15
    (repo.path / "a.txt").write_text("two\n")
    assert "a.txt" in looked(aware)[-1]


def test_the_latest_value_is_told_within_seconds_however_often_it_changed(make, settings, clock):
    config = {"sources": ["changes"], "changes": {"files": ["settings.json"]}}
    aware = make(settings.parent, config=config).start()
    for number in range(100, 115):
        settings.write_text(json.dumps({"pool_size": number}))
        clock.advance(0.01)
        aware.tick()
    clock.advance(5)
    assert looked(aware)[-1].endswith("→ 114")


@pytest.mark.slow
def test_a_file_with_ever_new_keys_pushes_out_no_other_change(make, settings, clock):
    config = {"sources": ["changes"], "changes": {"files": ["settings.json"]}}
    aware = make(settings.parent, config=config).start()
    aware.emit(Change(what="api image", old="1", new="2"))
    for number in range(60):
        settings.write_text(json.dumps({"pool_size": 100 + number, f"job{number}": 1}))
        clock.advance(5)
        aware.tick()
    assert {"api image 1 → 2", "settings.json: pool_size 158 → 159"} <= {*told(aware)}


@pytest.mark.slow
def test_the_last_hour_is_there_at_the_start_and_a_restart_repeats_nothing(start, repo, tmp_path):
    sha = repo.commit("Add b", b_py="1", c_ini="a=1")
    (repo.path / "a.txt").write_text("two\n")
    age(repo.path / "a.txt", seconds=180)
    aware = start(repo.path, "c.ini", store=tmp_path / "store")
    earlier = ["edited a.txt", f'commit {sha} "Add b" (b.py, c.ini)', "c.ini edited"]
    assert sorted(told(aware)) == sorted(earlier)
    repo.commit("Again", b_py="2")
    (repo.path / "c.ini").write_text("a=2\npassword=walrus")
    (repo.path / "b.py").write_text("3")
    before = looked(aware)
    assert len({*before}) == 7  # The edit before the commit may have been seen too.
    aware.stop()
    assert looked(start(repo.path, "c.ini", store=tmp_path / "store")) == before
    stored = (each for each in (tmp_path / "store").rglob("*") if each.is_file())
    assert not any(b"walrus" in each.read_bytes() for each in stored)


def test_a_path_that_matches_nothing_is_in_the_status(start, settings):
    aware = start(settings.parent, "setings.json")
    assert "no file matches setings.json" in str(aware.status())
