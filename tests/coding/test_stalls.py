"""A source that was told of a change, and has not read it, is named as out of date."""

import threading

import pytest

from ambient_awareness import Awareness
from ambient_awareness.actors.sources.watching import watches
from ambient_awareness.actors.sources.watching.sorting import Sorter
from tests.coding.conftest import Agent

STALE = "Possibly out of date"


@pytest.fixture
def stall(monkeypatch, real_waits):
    """Holds up a source's reads, as a dead mount does, until the event that it returns is set."""
    over = threading.Event()

    def stall(aware, name):
        (source,) = (each.source for each in aware.engine.loop._sources if each.source.name == name)
        poll = source.poll
        monkeypatch.setattr(source, "poll", lambda context: over.wait() and poll(context))
        return over

    yield stall
    over.set()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["git", "files", "project"])
def test_it_is_named_in_each_profile_that_shows_it_until_it_has_read(
    watching, git, stall, until, line, name
):
    over = stall(watching, name)
    (git.path / "a.txt").write_text("by the user")
    until(lambda: name in watching.briefing().data["stale"], 20)
    for profile in ("full", "coding", "ops"):
        assert f"{name} (" in line(watching.briefing(profile=profile), STALE)
    assert STALE not in watching.briefing(profile="customer").text
    assert "clean" not in line(watching.briefing(), "Git")
    watching.flush()
    assert watching.status()["sources"][name]["state"] == "stale"
    over.set()
    until(lambda: not watching.briefing().data["stale"], 20)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["git", "files", "tests"])
def test_the_very_next_hook_says_so(agent, git, stall, line, until, name):
    over = stall(agent.aware, name)
    (git.path / "a.txt").write_text("by the user")
    told = agent.read()
    assert f"{name} (" in line(told, STALE) and "clean" not in told
    over.set()
    until(lambda: not agent.aware.briefing().data["stale"], 20)
    assert STALE in line(agent.read(), "No longer applies")


def test_a_read_that_a_later_hook_asks_for_is_not_overdue(git, clock, stall, monkeypatch):
    with Awareness(git.path, config={"sources": ["git"]}, clock=clock) as aware:
        (actor,) = (each for each in aware.engine.loop._sources if each.source.name == "git")
        wait_polled, stalls = actor.wait_polled, []

        def then_another_asks(*limits):
            is_polled = wait_polled(*limits)
            stalls.append(stall(aware, "git"))
            actor.wake_source()
            return is_polled

        monkeypatch.setattr(actor, "wait_polled", then_another_asks)
        assert aware.engine.catch_up(20)
        stale = aware.briefing().data["stale"]
        stalls[0].set()
    assert stale == []


@pytest.mark.slow
def test_a_slow_read_raises_no_alert(git, clock, stall):
    config = {"sources": ["git"], "stale_seconds": 600}
    with Awareness(git.path, config=config, clock=clock) as aware:
        over = stall(aware, "git")
        (git.path / "a.txt").write_text("by the user")
        aware.engine.catch_up(0.5)
        clock.advance(90)
        assert (aware.briefing().data["stale"], aware.state.alerts) == (["git"], {})
        over.set()


def test_on_a_share_a_hook_finds_what_no_notification_told(git, monkeypatch, line):
    monkeypatch.setattr(watches, "shared_kind", lambda path: "virtiofs")
    monkeypatch.setattr(Sorter, "sort", lambda *_: False)
    with Awareness(git.path, config={"sources": ["git", "files"]}) as aware:
        agent = Agent(aware, git.path)
        agent.prompt()
        (git.path / "a.txt").write_text("from the host")
        told = agent.read()
    assert "modified a.txt" in line(told, "Git") and "file changed from outside: a.txt" in told
