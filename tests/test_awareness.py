import asyncio
import gc
import threading

import psutil
import pykka
import pytest

from ambient_awareness import Awareness, InvalidEvent, Section, events
from ambient_awareness.integrations.common import activity
from ambient_awareness.service.local_pass import BUSY
from ambient_awareness.service.tools import Caller, tools_for


@pytest.mark.slow
def test_a_host_that_forgets_stop_still_exits(python):
    done = python("""
import threading
from ambient_awareness import Awareness, events
aware = Awareness(".").start()
started = threading.Semaphore(0)
def hang(*args):
    started.release()
    threading.Event().wait()
aware.source("stuck")(hang)
aware.investigator()(hang)
aware.subscribe(events.Event, hang)
aware.emit(events.Problem(key="k", text="t"))
for _ in range(3):
    started.acquire()
""")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.slow
@pytest.mark.not_on_windows("Windows has no descriptors to count")
def test_a_hundred_starts_and_stops_leak_nothing(git, until):
    async def heard(event):
        pass

    def cycle():
        aware = Awareness(git.path)
        aware.subscribe(events.Event, heard)
        aware.investigator()(lambda investigation: "advice")
        with aware:
            aware.emit(events.Problem(key="k", text="t"))
            aware.flush()

    cycle()
    gc.collect()
    threads, descriptors = set(threading.enumerate()), psutil.Process().num_fds()
    for _ in range(100):
        cycle()
    until(lambda: set(threading.enumerate()) <= threads)
    assert psutil.Process().num_fds() <= descriptors


def test_instances_and_the_hosts_actors_do_not_disturb_each_other(make):
    class Echo(pykka.ThreadingActor):
        def on_receive(self, message):
            return message

    echo, one, two = Echo.start(), make().start(), make().start()
    one.source("quitter")(lambda: exit(1))
    one.emit(events.Note(text="only one"))
    one.tick()
    one.stop()
    assert echo.ask("still here") == "still here"
    pykka.ActorRegistry.stop_all()
    two.emit(events.Note(text="only two"))
    assert two.flush()
    assert two.briefing().data["since_last_chat"] == ["only two"]


def test_start_and_stop_may_be_repeated_and_events_wait_for_a_start(make):
    aware, heard = make(), []
    aware.subscribe(events.Note, heard.append)
    for text in ("first", "second"):
        aware.emit(events.Note(text=text))
        assert aware.start().start().flush()
        aware.stop()
        aware.stop()
    assert [event.text for event in heard] == ["first", "second"]


def test_the_briefing_ages_when_every_actor_has_stopped(make, clock, line):
    aware = make()
    aware.source("feed")(lambda: None)
    aware.start().stop()
    clock.advance(360)
    assert "observed 6m ago" in aware.briefing().text
    assert line(aware.briefing(), "Possibly out of date") == "feed (6m)"


@pytest.mark.parametrize(
    ("folded", "later", "age"), [(0, 19, "19s"), (50, 11, "1m"), (90, 60, "2m"), (90, 600, "11m")]
)
def test_an_age_in_a_line_follows_the_readers_clock(make, clock, line, folded, later, age):
    aware = make().start()
    aware.emit(events.TestsRan(workspace="/shop", runner="go", passed=1, failed=0))
    aware.flush()
    clock.advance(folded)
    aware.emit(events.Note(text="renders the page again"))
    aware.stop()
    clock.advance(later)
    assert line(aware.briefing(profile="coding"), "Tests") == f"1 passed {age} ago (go)"


def test_an_unknown_kind_is_counted_and_a_bad_field_raises(aware):
    aware.emit({"kind": "from_the_future"})
    assert aware.status()["ignored"] == 1
    with pytest.raises(InvalidEvent, match="progress"):
        aware.emit({"kind": "goal", "name": "x", "progress": 72})


def test_several_workspaces_are_labelled(git, tmp_path, line):
    other = tmp_path / "notes"
    other.mkdir()
    with Awareness([git.path, other]) as aware:
        assert line(aware.briefing(), "Git[project]").startswith("main")
        assert [each["git"] is None for each in aware.briefing().data["workspaces"]] == [
            False,
            True,
        ]


class Ticket(events.Event):
    title: str


def test_a_section_adds_events_state_a_line_and_news(make, line):
    tickets = Section(
        "tickets",
        [Ticket],
        0,
        lambda n, e: n + 1,
        lambda n, now: n and f"{n} open",
        lambda n, e: e.title,
    )
    aware = make(extensions=[tickets]).start()
    assert "tickets" not in aware.status()["populated"]
    aware.emit({"kind": "ticket", "title": "Login fails"})
    aware.flush()
    assert line(aware.briefing(), "Tickets") == "1 open"
    assert line(aware.briefing(), "Since last chat") == "Login fails"


def test_a_section_that_raises_or_exits_stops_nothing(make, line):
    broken = Section("Broken", [events.Note], 0, lambda n, e: exit(3), lambda n, now: 1 / 0)
    aware = make(extensions=[broken]).start()
    aware.emit(events.Note(text="still told"))
    assert aware.flush()
    assert (
        line(aware.briefing(), "Broken")
        == "unavailable (possibly out of date: an event could not be folded)"
    )
    assert line(aware.briefing(), "Since last chat") == "still told"
    assert set(aware.status()["faults"]) == {"section Broken (fold)", "section Broken (line)"}


def test_importing_the_package_loads_no_dependency(python):
    code = (
        "import sys, ambient_awareness; print({'pydantic', 'pykka', 'psutil'} & set(sys.modules))"
    )
    assert python(code).stdout == "set()\n"


@pytest.mark.slow
def test_a_section_that_hangs_shows_in_the_status(make, hang):
    aware = make(extensions=[Section("Stuck", [events.Note], 0, hang, lambda *_: None)]).start()
    aware.emit(events.Note(text="x"))
    assert not aware.flush(0.5)
    assert aware.status()["faults"] == {"aggregator": "has not returned"}


def test_cancelling_an_async_start_leaves_nothing_running(make):
    aware = make()

    async def main():
        polled, release = asyncio.Event(), asyncio.Event()

        @aware.source("slow")
        async def slow():
            polled.set()
            await release.wait()

        task = asyncio.create_task(aware.__aenter__())
        await polled.wait()
        task.cancel()
        release.set()
        await asyncio.wait([task])

    asyncio.run(main())
    assert not aware.status()["running"]


def test_a_misspelt_profile_costs_only_that_call(aware):
    with pytest.raises(ValueError, match="profile"):
        aware.briefing(profile="no")
    aware.emit(events.Note(text="still here"))
    assert aware.flush() and "still here" in aware.briefing().text


def test_a_tool_that_ends_after_an_erasure_does_not_bring_the_user_back(aware):
    with activity(aware, "agent", "search", "ann"):
        assert aware.erase("ann")
    assert aware.flush() and "ann" not in aware.state.users


def test_recall_does_not_take_a_busy_store_for_an_empty_memory(aware):
    aware.emit(BUSY)
    assert aware.flush()
    recall, *_ = tools_for(aware, lambda: Caller("ann"))
    assert "cannot be read" in recall("walruses")
