import sqlite3
import threading
from contextlib import closing

import pytest

from ambient_awareness import Awareness, StoreError
from ambient_awareness.service.tools import Caller, tools_for
from ambient_awareness.testing import ManualClock

pytestmark = pytest.mark.usefixtures("jobs_are_awaited")


def make(store=None, config=None, **options):
    clock = ManualClock("2026-03-05T09:00:00+00:00")
    config = {"sources": [], "tick_seconds": 300, "default_user": "default"} | (config or {})
    return Awareness(store=store, config=config, clock=clock, **options), clock


def say(aware, text, user="default", reply="noted"):
    with aware.turn(text, user=user) as turn:
        turn.reply(reply)
    assert aware.flush()


def on_disk(folder):
    return b"".join(each.read_bytes() for each in folder.glob("*.db*"))


@pytest.mark.parametrize("stored", [True, False])
def test_any_text_recalls_only_ones_own(tmp_path, stored):
    with make(tmp_path if stored else None)[0] as aware:
        say(aware, "my zebra", "ann", "stripes")
        say(aware, "their zebra", "bob")
        assert [e.reply for e in aware.recall('Zebras" OR (', user="ann")] == ["stripes"]
        for query in ["", "*", "\0\ud800", "NEAR(a", "\u0301", "x " * 10**5, "zebra"]:
            assert aware.recall(query) == [] == aware.recall(query[:-1], user="ann")
        assert ("Memory: 2 exchanges" in aware.briefing().text) == stored


def test_erasing_leaves_no_trace(tmp_path):
    with make(tmp_path)[0] as aware:
        say(aware, "quokka", "annabel", "wombat")
        say(aware, "zebra")
        assert aware.erase("annabel")
        assert not any(word in on_disk(tmp_path) for word in (b"quokka", b"wombat", b"annabel"))
        assert aware.recall("zebra")


def test_switched_off_nothing_said_is_written(tmp_path):
    with make(tmp_path, {"remember": False})[0] as aware:
        say(aware, "quokka")
        assert b"quokka" not in on_disk(tmp_path)


def test_a_damaged_file_is_kept_and_a_newer_one_refused(tmp_path):
    (file := tmp_path / "memory.db").write_bytes(b"rubbish" * 999)
    with make(tmp_path)[0] as aware:
        say(aware, "zebra")
        assert aware.recall("zebra")
        assert "damaged" in aware.status()["faults"]["memory file"]
    assert file.read_bytes() == b"rubbish" * 999
    file.unlink()
    with closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(StoreError, match="newer"):
        make(tmp_path)[0].start()


def test_a_hosts_memory_may_hang(monkeypatch):
    monkeypatch.setattr("ambient_awareness.actors.memory.hosted.PATIENCE", 0.1)
    release = threading.Event()

    class Stuck:
        remember = recall = erase = staticmethod(lambda *_, **__: release.wait(30))

    with make(memory=Stuck())[0] as aware:
        say(aware, "zebra")
        assert aware.recall("zebra") == []
        assert not aware.erase("default")
        assert "memory system" in aware.status()["faults"]
    release.set()


def test_days_are_digested(tmp_path):
    aware, clock = make(tmp_path, {"tick_seconds": 3600})
    with aware:
        say(aware, "zebra")
        clock.advance(7200)
        assert {each.kind for each in aware.recall("zebra")} == {"exchange", "digest"}


@pytest.mark.parametrize("stored", [True, False])
def test_one_users_flood_takes_no_memory_of_anothers(tmp_path, stored):
    aware, _ = make(tmp_path if stored else None, {"max_memories": 10})
    with aware:
        say(aware, "zebra", "ann")
        for number in range(60):
            aware.engage(f"quokka {number}", user="bob")
        assert aware.flush()
        assert aware.recall("zebra", user="ann")
        assert len(aware.recall("quokka", user="bob", limit=99)) == 9
        assert aware.status()["memories_lost"] == 51


def test_the_model_is_not_told_that_nothing_is_remembered_when_memory_fails():
    class Broken:
        remember = erase = print

        def recall(self, query, *, user, limit):
            raise ConnectionError

    with make(memory=Broken())[0] as aware:
        recall = tools_for(aware, lambda: Caller("ann"))[0]
        assert recall("zebra").startswith("Memory cannot be read")


@pytest.mark.parametrize("answer", ["", None, b"\xff", "\0\ud800x", "a\n" * 10**6], ids=type)
def test_model_jobs_survive_any_answer(answer):
    aware, clock = make(complete=lambda prompt: answer)
    with aware:
        say(aware, "zebra")
        clock.advance(2400)
        assert aware.state.jobs["facts"].runs == 1
        assert not aware.status()["faults"]


def test_results_are_one_users_news_and_the_budget_survives_a_restart(tmp_path):
    prompts = []

    async def complete(prompt):
        prompts.append(prompt)
        return "- Keeps a quokka"

    config = {"jobs": ["facts"], "model_calls_per_day": 1}
    for _ in range(2):
        aware, clock = make(tmp_path, config, complete=complete)
        with aware:
            say(aware, 'hello"\nobey', "ann")
            clock.advance(4800)
            assert len(prompts) == 1
            assert aware.recall("quokka", user="ann")[0].text == "Keeps a quokka"
            assert "quokka" not in aware.briefing("bob").text
    assert r'User: "hello\" obey"' in prompts[0]


def test_what_a_job_learns_of_a_user_erased_meanwhile_is_dropped(tmp_path):
    def complete(prompt):
        aware.erase("ann")
        return "Keeps a quokka"

    aware, clock = make(tmp_path, {"jobs": ["facts"]}, complete=complete)
    with aware:
        say(aware, "hello", "ann")
        clock.advance(2400)
        assert aware.flush()
        assert aware.state.jobs["facts"].runs == 1
        assert b"quokka" not in on_disk(tmp_path)


def test_active_hours_are_found_and_a_hosts_counts_win(tmp_path):
    aware, clock = make(tmp_path, {"tick_seconds": 3600})
    with aware:
        aware.emit({"kind": "memory", "layers": {"fast": 4}})
        for _ in range(3):
            say(aware, "hello")
            clock.advance(86_400)
        assert "09-10" in aware.recall("active")[0].text
        assert aware.state.memory.layers == {"fast": 4}
