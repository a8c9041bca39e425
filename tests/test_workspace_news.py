"""Real repositories, watched by the live loop: the world snapshot and the news."""

import shutil
import subprocess
import time
from contextlib import suppress

import pytest

from ambient_awareness import Awareness, events

SOURCES = {"sources": ["git", "files"]}


@pytest.fixture
def watching(git):
    with Awareness(git.path, config=SOURCES) as aware:
        yield aware


def news(aware):
    aware.tick()
    return aware.briefing().data["since_last_chat"]


def commit(git, name, text="text"):
    (git.path / name).parent.mkdir(exist_ok=True)
    (git.path / name).write_text(text)
    git("add", ".")
    git("commit", "-m", f"Write {name}")


def test_ten_passes_over_an_unchanged_tree_give_the_same_bytes_and_no_event(git, watching):
    heard, snapshots = [], set()
    watching.subscribe(events.Event, lambda event: heard.append(event.kind))
    for _ in range(10):
        watching.tick()
        snapshots.add(watching.state.world.to_json())
    assert (len(snapshots), set(heard)) == (1, {"tick", "source_polled"})


def test_the_world_is_reconciled_and_not_accumulated(git, watching):
    commit(git, "src/b.py")
    git("rm", "a.txt")
    git("commit", "-m", "Remove")
    watching.tick()
    world, top = watching.state.world, str(git.path)
    named = {(each.kind, each.name) for each in world.resources if each.kind != "commit"}
    assert named == {("branch", "main"), ("file", "src/b.py"), ("folder", ""), ("folder", "src/")}
    wrote = git("rev-parse", "HEAD~").strip()
    assert (f"commit:{top}:{wrote}", "touched", f"file:{top}:src/b.py") in world.edges
    assert (f"folder:{top}:src/", "contains", f"file:{top}:src/b.py") in world.edges
    ids = {each.id for each in world.resources}
    assert all(edge.source in ids and edge.target in ids for edge in world.edges)
    with Awareness(git.path, config=SOURCES) as fresh:
        assert fresh.state.world.to_json() == world.to_json()


def test_the_world_answers_what_changed_and_which_commits_touched_a_path(git, watching):
    before = time.time() - 0.02  # A file's time may lag the clock.
    commit(git, "src/b.py")
    (git.path / "a.txt").unlink()
    watching.tick()
    world = watching.state.world
    changed = world.changed_since(before)
    assert {(each.path, each.removed) for each in changed.files} == {
        ("src/b.py", False),
        ("a.txt", True),
    }
    assert (changed.commits[0].subject, changed.complete) == ("Write src/b.py", True)
    assert not world.changed_since(time.time() + 1).files
    for path in ("src", "./src/b.py", git.path / "src/b.py"):
        assert [each.subject for each in world.commits_touching(path).commits] == ["Write src/b.py"]
    assert not world.commits_touching("sr").commits


def test_past_the_cap_it_says_so_and_git_still_tells_of_edits(git):
    for number in range(30):
        (git.path / f"f{number:02}").write_text("text")
    git("add", ".")
    with Awareness(git.path, config=SOURCES | {"max_entries": 10, "max_files": 10}) as aware:
        (workspace,) = aware.briefing().data["workspaces"]
        assert (len(workspace["git"]["staged"]), workspace["git"]["counts"]["staged"]) == (10, 30)
        assert (workspace["files"]["files"], workspace["files"]["truncated"]) == (10, True)
        assert sum(each.kind == "file" for each in aware.state.world.resources) == 10
        assert not aware.state.world.changed_since(0).complete
        (git.path / "f29").write_text("edited")
        assert news(aware) == ["file changed: f29"]


@pytest.mark.slow
def test_a_checkout_of_many_files_is_one_piece_of_news(git):
    git("switch", "-c", "wide")
    for number in range(1000):
        (git.path / f"f{number}").write_text("text")
    git("add", ".")
    git("commit", "-m", "Many", "--date", "2020-01-01T00:00:00Z")
    with Awareness(git.path, config=SOURCES) as aware:
        git("switch", "main")
        (piece,) = news(aware)
    assert piece.startswith("switched to branch main, 1000 files changed: ")


def test_a_merge_and_its_conflicts_are_news(git, watching):
    git("switch", "-c", "topic")
    commit(git, "a.txt", "theirs")
    git("switch", "main")
    commit(git, "a.txt", "ours")
    watching.tick()
    watching.engage("hello")
    with suppress(subprocess.CalledProcessError):
        git("merge", "topic")
    assert news(watching) == ["1 conflict: a.txt", "merge begun", "file changed: a.txt"]
    git("merge", "--abort")
    assert news(watching) == ["no conflicts left", "merge ended"]


@pytest.mark.parametrize(
    "order", ["says, edits", "edits, says", "edits, seen, says", "says, edits, seen"]
)
def test_the_agents_own_edits_are_not_news_and_later_ones_are(git, watching, order):
    with watching.turn("fix it") as turn:
        (git.path / "other.txt").write_text("by the user")
        steps = {
            "says": lambda: turn.touched([git.path / "a.txt", "src"]),
            "edits": lambda: (agent_writes(git, "a.txt"), agent_writes(git, "src/new.py")),
            "seen": watching.tick,
        }
        for step in order.split(", "):
            steps[step]()
    assert news(watching) == ["file changed: other.txt"]
    watching.engage("thanks")
    (git.path / "a.txt").write_text("by the user")
    assert news(watching) == ["file changed: a.txt"]


def agent_writes(git, name):
    (git.path / name).parent.mkdir(exist_ok=True)
    (git.path / name).write_text("by the agent")


def test_a_name_that_git_comes_to_ignore_leaves_the_briefing(git, watching):
    (git.path / "secret.env").write_text("text")
    assert news(watching) == ["file changed: secret.env"]
    (git.path / ".gitignore").write_text("*.env\n")
    watching.tick()
    assert "secret" not in repr((watching.briefing().data, watching.state.world.changed_since(0)))


def test_files_changed_while_it_was_down_are_news_and_its_own_are_not(git):
    options = {"config": SOURCES, "store": git.path / "store", "record": git.path / "day.jsonl"}
    (git.path / "same.txt").write_text("same")
    Awareness(git.path, **options).start().stop()
    (git.path / "a.txt").write_text("edited")
    (git.path / "same.txt").write_text("same")
    with Awareness(git.path, **options) as aware:
        assert news(aware) == ["file changed: a.txt"]
        assert "store/" not in aware.briefing().data["workspaces"][0]["git"]["untracked"]


def test_a_workspace_may_be_deleted_recreated_and_made_a_repository(git, watching, until, line):
    shutil.rmtree(git.path)
    until(lambda: watching.briefing().data["stale"] == ["files", "git"])
    git.path.mkdir()
    (git.path / "new.txt").write_text("text")
    until(
        lambda: "Git" not in (text := watching.briefing().text) and "new.txt" in line(text, "Files")
    )
    git("init", "-b", "trunk")
    until(lambda: (line(watching.briefing(), "Git") or "").startswith("trunk | 1 untracked"))
    assert "now a git repository" in news(watching)


def test_a_change_that_is_undone_before_anyone_hears_of_it_is_no_news(git, watching):
    file, swap = git.path / "a.txt", git.path / "a.tmp"
    for heard in (False, True):
        file.write_text("")
        swap.write_text("text")
        assert len(news(watching)) == 1
        if heard:
            watching.engage("hello")
            watching.flush()
        file.write_text("one\n")
        swap.unlink()
        assert news(watching) == ["2 files changed: a.txt, a.tmp (removed)"] * heard


def test_after_a_restart_a_removed_file_is_named_and_an_ignored_one_is_not(git, tmp_path):
    with Awareness(git.path, config=SOURCES, store=tmp_path / "store") as aware:
        for number in range(40):
            (git.path / f"secret{number}").write_text("text")
        aware.tick()
    (git.path / ".git/info/exclude").write_text("secret*\n")
    (git.path / "a.txt").unlink()
    with Awareness(git.path, config=SOURCES, store=tmp_path / "store") as aware:
        assert news(aware) == ["file changed: a.txt (removed)"]
        assert [each.path for each in aware.state.world.changed_since(0).files] == ["a.txt"]


def test_a_tracked_file_in_an_ignored_folder_is_followed(git, watching, until):
    (git.path / "built/deep").mkdir(parents=True)
    (git.path / "built/deep/kept").write_text("one")
    commit(git, ".gitignore", "built/\n")
    git("add", "--force", "built/deep/kept")
    until(lambda: "| 1 staged |" in watching.briefing().text)
    (git.path / "built/deep/kept").write_text("edited")
    until(lambda: "1 staged, 1 modified" in watching.briefing().text)


def test_an_edit_to_the_users_excludes_file_is_noticed(git, tmp_path, until, monkeypatch):
    monkeypatch.setattr("ambient_awareness.actors.sources.watching.session.LOOK_AROUND_S", 0.05)
    git("config", "core.excludesFile", str(tmp_path / "excludes"))
    (git.path / "secret").write_text("text")
    with Awareness(git.path, config=SOURCES) as aware:
        assert "secret" in aware.briefing().text
        (tmp_path / "excludes").write_text("secret\n")
        until(lambda: "secret" not in repr(aware.briefing().data))
