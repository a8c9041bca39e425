"""The `coding` briefing of a real project, as a conversation gets it."""

import os
import platform
import shutil
import subprocess
import sys

import pytest

from ambient_awareness import Awareness, events


@pytest.fixture
def aware(git):
    with Awareness(git.path, config={"profile": "coding"}) as aware:
        yield aware


def test_here_has_the_folder_the_machine_and_every_name(git, aware, line):
    place, _, layout = line(aware.briefing(), "Here").partition("): ")
    assert place.startswith(f"{git.path} ({platform.freedesktop_os_release()['NAME'].split()[0]}")
    assert (("as root" in place), layout) == (os.geteuid() == 0, "a.txt")


def test_here_is_said_once_and_a_new_conversation_gets_it_current(git, aware, line):
    with aware.turn("Hello") as first:
        pass
    (git.path / "b.txt").write_text("text")
    aware.tick()
    context = aware.turn("Again", since=first.mark).context
    assert (line(context, "Here"), line(context, "Since last chat")) == (
        None,
        "file changed: b.txt",
    )
    assert line(aware.briefing(), "Here").endswith("{a,b}.txt")


def test_a_quiet_prompt_has_no_noise(git, aware):
    with aware.turn("Hello") as first:
        first.reply("Hi")
    (git.path / ".a.txt.swp").write_text("text")
    aware.tick()
    assert aware.turn("Again", since=first.mark).quiet
    labels = {row.partition(":")[0] for row in aware.briefing().text.splitlines()}
    assert not labels & {"Memory", "Processes", "Files", "Recent", "System"}


def test_in_the_full_profile_the_projects_lines_take_no_room_from_the_others(git):
    texts = []
    for sources in (["git"], ["git", "project"]):
        with Awareness(git.path, config={"sources": sources, "max_tokens": 200}) as aware:
            for number in range(30):
                aware.emit(events.Goal(name=f"goal {number}", progress=0.5))
            aware.flush()
            texts.append([row for row in aware.briefing().text.splitlines() if "Goals" in row])
    assert texts[0] == texts[1] != []


def test_a_line_of_the_project_that_gives_way_is_named_or_counted(git, make, line):
    (git.path / "Makefile").write_text("test:\n\tpytest\n")
    aware = make(git.path, config={"sources": ["git", "project"], "max_tokens": 250}).start()
    aware.tick()
    labels, seen = {"Here", "Run", "Commits"}, set()
    for number in range(30):
        briefing = aware.briefing()
        lost = {label for label in labels if not line(briefing, label)}
        note = line(briefing, "Omitted") or ""
        assert set(note.split(", ")) - {""} == lost or note.startswith(f"{len(lost)} line")
        assert briefing.data["tokens"] <= 250
        seen.add(len(lost))
        aware.emit(events.Note(text=f"another note {number}"))
        aware.flush()
    assert seen > {0, 3}


@pytest.mark.slow
def test_a_result_still_holds_after_a_switch_of_branch_and_back(git, aware, line):
    (git.path / "test_a.py").write_text("def test_it(): pass\n")
    git("add", ".")
    git("commit", "-m", "Add a test")
    aware.tick()
    command = [sys.executable, "-m", "pytest", "--junitxml=junit.xml"]
    subprocess.run(command, cwd=git.path, capture_output=True, check=True)
    git("switch", "-c", "other", "HEAD~")
    aware.tick()
    assert "1 file changed since" in line(aware.briefing(), "Tests")
    git("switch", "main")
    aware.tick()
    assert line(aware.briefing(), "Tests").endswith("ago (pytest, perhaps not all tests)")


@pytest.mark.slow
def test_failures_that_unseen_runs_may_have_left_are_not_dated_as_the_latest(git, line):
    for name in ("test_a.py", "test_b.py"):
        (git.path / name).write_text("def test_it(): assert 0\n")
        command = [sys.executable, "-m", "pytest", name]
        subprocess.run(command, cwd=git.path, capture_output=True, check=False)
    cache = git.path / ".pytest_cache/v/cache/nodeids"
    if cache.stat().st_atime - cache.parent.parent.stat().st_mtime < 0.1:
        pytest.skip("this file system does not note reads")
    with Awareness(git.path, config={"profile": "coding"}) as aware:
        assert " ago or earlier (pytest)" in line(aware.briefing(), "Tests")


def test_a_project_that_is_gone_is_named_as_out_of_date(git, aware):
    shutil.rmtree(git.path)
    aware.tick()
    assert "project" in aware.briefing().data["stale"]
