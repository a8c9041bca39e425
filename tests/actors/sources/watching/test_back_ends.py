"""The whole loop on each back end, and what is special to `watchfiles`."""

import os
import sys
import threading

import pytest

from ambient_awareness.actors.sources.watching import Watcher, watchfiles
from ambient_awareness.actors.sources.watching.pacer import Pacer
from tests.actors.sources.real_git import Folder
from tests.actors.sources.watching.listening import listening

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs both back ends")
only_watchfiles = pytest.mark.parametrize("back_end", ["watchfiles"], indirect=True)


@pytest.fixture
def watching(repo, make, until, line):
    config = {"sources": ["git", "files"], "tick_seconds": 3600}
    aware = make(repo.path, config=config, clock=None).start()
    until(lambda: "clean" in (line(aware.briefing(), "Git") or ""))
    return aware


def test_an_edit_reaches_the_briefing_with_no_tick(watching, repo, back_end, until, line):
    repo.write("src/deep/d", text="changed")
    until(lambda: "1 modified" in line(watching.briefing(), "Git"))
    assert watching.status()["sources"]["git"].get("note") == back_end.note


def test_a_catch_up_has_an_edit_of_a_moment_ago(watching, repo, line):
    repo.write("a", text="changed")
    assert watching.engine.catch_up(20)
    assert "1 modified" in line(watching.briefing(), "Git")


@only_watchfiles
def test_a_catch_up_finds_what_was_never_notified(watching, repo, line, monkeypatch):
    monkeypatch.setattr(watchfiles.Watchfiles, "_drain", lambda *_: {})
    repo.write("a", text="changed")
    assert watching.engine.catch_up(20)
    assert "1 modified" in line(watching.briefing(), "Git")


def test_with_no_full_pass_only_inotify_claims_to_be_current(watching, back_end, monkeypatch):
    monkeypatch.setattr(Pacer, "due", lambda *_, **__: False)
    assert watching.engine.catch_up(20) is (back_end.name == "inotify")


@only_watchfiles
def test_a_tree_takes_one_stream_and_the_folder_above_it_another(repo, back_end, until):
    threads = set(threading.enumerate())
    hints = listening(Watcher(repo.path))
    assert set(back_end.opened[0]._streams) == {bytes(repo.path), bytes(repo.path.parent)}
    assert [each.daemon for each in set(threading.enumerate()) - threads] == [True]
    hints.close()
    until(lambda: not back_end.opened[0]._streams)


@only_watchfiles
@pytest.mark.parametrize("cause", ["is not installed", "not UTF-8", "limit reached"])
def test_what_it_cannot_watch_is_polled_with_a_note(folder, monkeypatch, cause):
    def refuse(*_):
        raise OSError("OS file watch limit reached")

    if cause == "is not installed":
        monkeypatch.setitem(sys.modules, "watchfiles._rust_notify", None)
    elif cause == "not UTF-8":
        folder = Folder(folder.path / os.fsdecode(b"caf\xe9"))
    else:
        monkeypatch.setattr("watchfiles._rust_notify.RustNotify", refuse)
    watcher = Watcher(folder.path)
    hints = listening(watcher)
    try:
        assert watcher.note.startswith("polling: watchfiles") and watcher.note.endswith(cause)
        assert hints.take() is None and not watcher.hurry(20)
    finally:
        hints.close()


UNSTOPPED = """
import sys
from ambient_awareness.actors.sources.watching import Watcher, session, watchfiles
session.WATCHFILES_PLATFORMS, watchfiles.STEP_S = (sys.platform,), 0
watcher = Watcher(sys.argv[1])
watcher.listen(lambda hints: None)
print(watcher.note)
"""


@pytest.mark.slow
@only_watchfiles
def test_a_host_that_never_stops_it_exits_cleanly(folder, back_end, python):
    done = python(UNSTOPPED, folder.path)
    assert (done.returncode, done.stdout.strip(), done.stderr) == (0, back_end.note, "")
