import os
import sqlite3
import stat
from dataclasses import dataclass

import pytest

from ambient_awareness import Section, StoreError, events
from ambient_awareness.scenarios import replay


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "store"


def test_news_turns_goals_and_alerts_survive_a_restart(make, clock, folder, line):
    with make(store=folder) as aware:
        aware.emit(events.Goal(name="Ship", progress=0.5))
        aware.flush()
        with aware.turn("Any news?", user="ana") as turn:
            turn.reply("Half done.")
        aware.emit(events.Problem(key="db", text="down"))
        clock.advance(60)
        before = aware.state
    with make(store=folder) as aware:
        assert aware.state.users == before.users
        assert line(aware.briefing("ana"), "Since last chat") == "alert: down"
        assert "goal 'Ship' now at 50%" in aware.briefing("ben").text
        assert line(aware.briefing(), "Goals") == "1 active, 1 on track"
        clock.advance(30)
        assert line(aware.briefing(), "Alerts") == "down (escalated)"
        aware.emit(events.ProblemCleared(key="db"))
    assert not make(store=folder).start().state.alerts


@pytest.mark.not_on_windows("Windows has no file modes")
def test_only_the_owner_can_read_it(make, folder):
    make(store=folder).start().flush()
    assert len(list(folder.iterdir())) >= 3
    assert {stat.S_IMODE(path.stat().st_mode) & 0o77 for path in (folder, *folder.iterdir())} == {0}


def test_restored_samples_are_stale_until_read_again(make, clock, folder, line):
    with make(store=folder) as aware:
        aware.emit(events.SystemLoad(cpu=34, ram=1))
        aware.emit(events.Affect(pain=0.5))
        aware.emit(events.AgentActivity(agent="atlas", activity="writing"))
    clock.advance(120)
    aware = make(store=folder).start()
    assert line(aware.briefing(), "Possibly out of date") == "affect (2m), system (2m)"
    assert aware.briefing().data["health"] == "UNKNOWN"
    assert "atlas" not in aware.briefing().text
    aware.emit(events.SystemLoad(cpu=35, ram=1))
    aware.flush()
    assert aware.briefing().data["stale"] == ["affect"]
    clock.advance(3600)
    assert aware.status()["populated"] == ["system", "scheduler", "routines"]


def test_a_repository_that_moved_on_meanwhile_is_news(make, folder, git, line):
    options = {"store": folder, "config": {"sources": ["git"]}}
    make(git.path, **options).start().stop()
    git("commit", "--allow-empty", "-m", "While you were out")
    assert "While you were out" in line(
        make(git.path, **options).start().briefing(), "Since last chat"
    )


def test_a_workspace_that_nothing_reads_any_more_is_not_shown(make, folder, git):
    make(git.path, store=folder, config={"sources": ["git"]}).start().stop()
    assert "Git" not in make(git.path, store=folder).start().briefing().text


@dataclass(frozen=True)
class Seen:
    text: str


def test_a_sections_value_keeps_its_types_or_the_status_says_why_not(make, folder):
    def section(name, **options):
        return Section(
            name,
            [events.Note],
            (),
            lambda v, e: (*v, {1: Seen(e.text)}),
            lambda *_: None,
            **options,
        )

    sections = [section("Kept", types=[Seen]), section("Lost")]
    with make(store=folder, extensions=sections) as aware:
        aware.emit(events.Note(text="x"))
        aware.flush()
        assert "a Seen cannot be saved" in aware.status()["faults"]["section Lost (store)"]
    make(store=folder).start().stop()
    assert make(store=folder, extensions=sections).start().state.custom == {
        "kept": ({1: Seen("x")},)
    }


@pytest.mark.slow
def test_a_second_writer_gets_a_clear_error(make, folder, python):
    first = make(store=folder).start()
    with pytest.raises(StoreError, match="already writing"):
        make(store=folder).start()
    code = "import sys, ambient_awareness as a; a.Awareness(store=sys.argv[1]).start()"
    assert "already writing" in python(code, folder).stderr
    first.stop()
    with make(store=folder) as second:
        second.emit(events.Note(text="from the second"))
    assert "from the second" in first.start().briefing().text


def test_a_newer_schema_gets_a_clear_error(make, folder):
    make(store=folder).start().stop()
    database = sqlite3.connect(folder / "ambient.db")
    database.execute("PRAGMA user_version = 99")
    database.close()
    with pytest.raises(StoreError, match="version 99"):
        make(store=folder).start()


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"not a database" * 100,
        lambda data: data[:5000],
    ],
)
def test_a_damaged_file_is_kept_and_the_loop_runs_in_memory(make, folder, damage):
    with make(store=folder) as aware:
        aware.emit(events.Goal(name="Ship"))
    file = folder / "ambient.db"
    file.write_bytes(damaged := damage(file.read_bytes()))
    with make(store=folder) as aware:
        aware.emit(events.Note(text="still here"))
        assert aware.flush()
        assert "still here" in aware.briefing().text
        assert "is damaged" in aware.status()["store"]["error"]
    assert file.read_bytes() == damaged


def test_a_loop_that_runs_in_memory_says_so_for_as_long_as_it_does(make, folder, clock, line):
    folder.mkdir()
    (folder / "ambient.db").write_bytes(b"not a database" * 100)
    aware = make(store=folder, config={"tick_seconds": 3600}).start()
    clock.advance(3 * 3600)
    assert line(aware.briefing(), "Alerts").startswith("the store is not being written")


@pytest.mark.parametrize("name", ["ambient.db", "memory.db"])
def test_a_file_that_was_cut_to_nothing_is_an_alert(name, make, folder, line):
    with make(store=folder) as aware:
        aware.engage("Hello", user="ann")
    (folder / name).write_bytes(b"")
    with make(store=folder) as aware:
        assert f"{name} was cut to 0 bytes" in line(aware.briefing(), "Alerts")
        aware.emit(events.Goal(name="Ship"))
    assert line(make(store=folder).start().briefing(), "Goals")


def test_a_file_that_is_cut_under_a_running_loop_is_written_again(make, folder, line):
    with make(store=folder) as aware:
        aware.emit(events.Goal(name="Ship"))
        assert aware.flush()
        os.truncate(folder / "ambient.db", 0)
        aware.emit(events.Note(text="later"))
    briefing = make(store=folder).start().briefing()
    assert line(briefing, "Goals") and not line(briefing, "Alerts")


@pytest.mark.slow
@pytest.mark.not_on_windows("Windows has no limit on a file's size, with which this fills the disk")
def test_emit_on_a_full_disk_names_the_place_and_says_that_nothing_was_sent(folder, python):
    code = """
import resource
from ambient_awareness.cli import main
resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
main()
"""
    done = python(code, "emit", "--store", folder, "note", "text=lunch")
    cause = f"nothing was sent, as the spool cannot be written: {folder}: File too large"
    assert (done.returncode, done.stderr) == (2, f"ambient: {cause}\n")
    assert list(folder.glob("spool/*")) == []


@pytest.mark.slow
@pytest.mark.not_on_windows("Windows has no limit on a file's size, with which this fills the disk")
def test_a_full_disk_is_reported_and_writing_resumes(make, folder, tmp_path, python):
    done = python(
        """
import resource, sys
from ambient_awareness import Awareness, events
with Awareness(config={"sources": []}, store=sys.argv[1], record="day.jsonl") as aware:
    def note(text):
        aware.emit(events.Note(text=text))
        stored, status = aware.flush(), aware.status()
        states = status["store"]["state"], status["recording"]["state"]
        print(stored, *states, text in aware.briefing().text)
    note("before")
    unlimited = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, unlimited[1]))
    note("during")
    resource.setrlimit(resource.RLIMIT_FSIZE, unlimited)
    note("after")
""",
        folder,
    )
    assert done.stdout.splitlines() == [
        "True ok ok True",
        "False failed failed True",
        "True ok ok True",
    ]
    assert make(store=folder).start().briefing().data["since_last_chat"] == [
        "after",
        "during",
        "before",
    ]
    result = replay(tmp_path / "day.jsonl")
    assert result.briefing().data["since_last_chat"] == ["after", "during", "before"]
    assert "could not be recorded" in result.warnings[0]


# Forked from one warm parent, so that fifty rounds do not pay for fifty imports.
KILLED = """
import os, random, signal, sys, threading, time
from ambient_awareness import Awareness, events
options = {"config": {"sources": []}, "store": sys.argv[1]}
with Awareness(**options) as aware:
    aware.emit(events.Scheduler(iteration=0, active=0))
chance, flushed = random.Random(5), 0
for awaited in [0, 1, 1, 2, 3] * 10:  # Flushes before the kill. With none, it may be starting.
    for thread in set(threading.enumerate()) - {threading.main_thread()}:
        thread.join()  # Or the child could inherit a lock that is held.
    ours, theirs = os.pipe()
    if not (child := os.fork()):
        aware = Awareness(**options).start()
        for number in range(flushed + 1, 10**9):
            aware.emit(events.Note(text=f"n{number}", key="k"))
            aware.emit(events.Scheduler(iteration=number, active=0))
            assert aware.flush(60)
            os.write(theirs, b"%d\\n" % number)
    os.close(theirs)
    with os.fdopen(ours) as told:
        lines = [told.readline() for _ in range(awaited)]
        time.sleep(chance.uniform(0, 0.02))  # Only varies where in its work the kill lands.
        os.kill(child, signal.SIGKILL)
        assert os.waitpid(child, 0)[1] == signal.SIGKILL
        flushed = max([flushed, *map(int, [*lines, *told])])
    with Awareness(**options) as aware:
        assert aware.status()["store"]["state"] == "ok"
        assert aware.state.scheduler.iteration >= flushed
        assert not flushed or int(aware.briefing().data["since_last_chat"][0][1:]) >= flushed
print(flushed)
"""


@pytest.mark.slow
@pytest.mark.not_on_windows("Windows has no fork")
def test_fifty_kills_lose_nothing_that_was_flushed(folder, python):
    done = python(KILLED, folder)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) >= 70


@pytest.mark.slow
@pytest.mark.parametrize("earlier", [[], ["earlier"]])
@pytest.mark.not_on_windows("Windows has no limit on a file's size, with which this fills the disk")
def test_a_disk_that_is_full_at_the_start_is_written_once_there_is_room(
    make, folder, python, earlier
):
    for text in earlier:
        with make(store=folder) as aware:
            aware.emit(events.Note(text=text))
    done = python(
        """
import resource, sys
from ambient_awareness import Awareness, events
unlimited = resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (0, unlimited[1]))
with Awareness(config={"sources": []}, store=sys.argv[1]) as aware:
    aware.emit(events.Note(text="during"))
    print(aware.flush())
    resource.setrlimit(resource.RLIMIT_FSIZE, unlimited)
    print(aware.flush())
""",
        folder,
    )
    assert done.stdout.split() == ["False", "True"]
    assert make(store=folder).start().briefing().data["since_last_chat"] == ["during", *earlier]


def test_an_alert_that_rests_on_a_restored_report_stays_marked(make, clock, folder):
    with make(store=folder) as aware:
        aware.emit(events.BackendHealth(name="chat", ok=False))
    aware = make(store=folder).start()
    clock.advance(3700)
    assert aware.briefing().data["stale"] == ["llm"]
