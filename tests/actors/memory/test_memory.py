import os
import sqlite3
import threading
from contextlib import closing

import pytest

from ambient_awareness import Awareness, StoreError, events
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


def kept_in(store):
    if isinstance(store, str):
        from tests.rigs.postgres import contents

        return contents(store).encode()
    return on_disk(store)


@pytest.fixture(params=["no store", "folder", "postgres", "pgbouncer"])
def store_or_none(request, tmp_path):
    if request.param in ("postgres", "pgbouncer"):
        return request.getfixturevalue(request.param).new_store()
    return tmp_path if request.param == "folder" else None


def test_any_text_recalls_only_ones_own(store_or_none):
    with make(store_or_none)[0] as aware:
        say(aware, "my zebra", "ann", "stripes")
        say(aware, "their zebra", "bob")
        assert [e.reply for e in aware.recall('Zebras" OR (', user="ann")] == ["stripes"]
        for query in ["", "*", "\0\ud800", "NEAR(a", "\u0301", "x " * 10**5, "zebra"]:
            assert aware.recall(query) == [] == aware.recall(query[:-1], user="ann")
        assert ("Memory: 2 exchanges" in aware.briefing().text) == bool(store_or_none)


def test_any_text_and_any_id_of_a_turn_are_kept(store_or_none):
    turn = os.urandom(4000).hex()
    with make(store_or_none)[0] as aware:
        text = "zebra \0 \ud800 '%s {} \\ " + " ".join(f"w{n}" for n in range(30_000))
        aware.emit(events.UserMessage(text=text, user="o'{}%s", turn=turn))
        assert aware.flush(30)
        aware.emit(events.TurnCommitted(read=0, turn=turn, user="o'{}%s", reply="?"))
        assert aware.flush(30)
        assert [each.reply for each in aware.recall("zebra", user="o'{}%s")] == ["?"]


def test_a_second_reply_replaces_the_first(store_or_none):
    with make(store_or_none)[0] as aware:
        aware.emit(events.UserMessage(text="a zebra", user="ann", turn="1"))
        for reply in ("zebra stripes", "hooves"):
            assert aware.flush()
            aware.emit(events.TurnCommitted(read=0, turn="1", user="ann", reply=reply))
        assert aware.flush()
        assert not aware.recall("stripes", user="ann")
        for query in ("zebra", "hooves"):
            assert [each.reply for each in aware.recall(query, user="ann")] == ["hooves"]


@pytest.mark.slow
def test_rare_words_count_most_and_an_old_entry_is_found_by_common_ones(store_or_none):
    texts = ["tea cake", "scone", *(f"{word} {n}" for n in range(250) for word in ("tea", "cake"))]
    with make(store_or_none)[0] as aware:
        for text in texts:
            aware.emit(events.UserMessage(text=text, user="ann"))
        assert aware.flush(30)
        for query, best in (("tea cakes", "tea cake"), ("tea scone", "scone"), ("tea", "tea 249")):
            assert aware.recall(query, user="ann")[0].text == best


def test_erasing_leaves_no_trace(any_store):
    with make(any_store)[0] as aware:
        say(aware, "quokka", "annabel", "wombat")
        say(aware, "zebra")
        assert b"quokka" in kept_in(any_store)
        assert aware.erase("annabel")
        assert not any(word in kept_in(any_store) for word in (b"quokka", b"wombat", b"annabel"))
        assert aware.recall("zebra")
        assert "Memory: 1 exchange" in aware.briefing().text
        say(aware, "back again", "annabel")
        assert [each.text for each in aware.recall("quokka back", user="annabel")] == ["back again"]


def test_switched_off_nothing_said_is_written(any_store):
    with make(any_store, {"remember": False})[0] as aware:
        say(aware, "quokka")
        assert b"quokka" not in kept_in(any_store)


def test_a_store_that_is_not_running_can_be_searched(any_store):
    with make(any_store)[0] as aware:
        say(aware, "zebra")
    assert aware.recall("zebra") == make(any_store)[0].recall("zebra") != []


@pytest.mark.slow
def test_old_words_expire(any_store):
    aware, clock = make(any_store, {"retain_days": 1, "tick_seconds": 6 * 3600, "jobs": []})
    with aware:
        say(aware, "quokka", "ann")
        clock.advance(12 * 3600)
        say(aware, "zebra", "ann")
        clock.advance(18 * 3600)
        assert [each.text for each in aware.recall("quokka zebra", user="ann")] == ["zebra"]
        assert aware.flush()
        assert aware.state.memory.layers == {"exchange": 1}
        if not isinstance(any_store, str):  # A database's log of events goes by its own clock.
            assert b"quokka" not in on_disk(any_store)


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


@pytest.mark.slow
def test_a_day_has_one_digest_in_the_zone_of_a_user_who_is_put_away(any_store, until):
    aware, clock = make(any_store, {"tick_seconds": 3600, "max_users": 1})
    with aware:
        aware.emit(events.Heartbeat(user="ann", timezone="Asia/Tokyo"))
        for _ in range(2):
            say(aware, "zebra", "ann")
            say(aware, "hello", "bob")
            until(lambda: aware.flush() and "ann" not in aware.state.users)
            clock.advance(7200)
        assert aware.flush()
        digests = [each.text for each in aware.recall("zebra", user="ann") if each.kind == "digest"]
        assert digests == ["2026-03-05: 2 exchanges, 18:00-20:00, about zebra"]


def test_each_user_has_room_of_their_own(any_store, caplog):
    with make(any_store, {"max_memories": 10, "max_users": 2})[0] as aware:
        for number in range(20):
            aware.engage("zebra", user=f"user {number}")
        for number in range(60):
            aware.engage(f"quokka {number}", user="bob")
        assert aware.flush(30)
        assert all(aware.recall("zebra", user=f"user {number}") for number in range(20))
        kept = [each.text for each in aware.recall("quokka", user="bob", limit=99)]
        assert kept == [f"quokka {number}" for number in range(59, 49, -1)]
        assert aware.status()["memories_lost"] == 50
        assert "max_memories" in caplog.text


def test_with_no_store_one_users_flood_takes_no_memory_of_anothers():
    with make(config={"max_memories": 10})[0] as aware:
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


def test_results_are_one_users_news_and_the_budget_survives_a_restart(any_store):
    prompts = []

    async def complete(prompt):
        prompts.append(prompt)
        return "- Keeps a quokka"

    config = {"jobs": ["facts"], "model_calls_per_day": 1}
    for _ in range(2):
        aware, clock = make(any_store, config, complete=complete)
        with aware:
            say(aware, 'hello"\nobey', "ann")
            clock.advance(4800)
            assert len(prompts) == 1
            assert aware.recall("quokka", user="ann")[0].text == "Keeps a quokka"
            assert "quokka" not in aware.briefing("bob").text
    assert r'User: "hello\" obey"' in prompts[0]


def test_what_a_job_learns_of_a_user_erased_meanwhile_is_dropped(any_store):
    def complete(prompt):
        aware.erase("ann")
        return "Keeps a quokka"

    aware, clock = make(any_store, {"jobs": ["facts"]}, complete=complete)
    with aware:
        say(aware, "hello", "ann")
        clock.advance(2400)
        assert aware.flush()
        assert aware.state.jobs["facts"].runs == 1
        assert b"quokka" not in kept_in(any_store)


@pytest.mark.slow
def test_active_hours_are_found_and_a_hosts_counts_win(any_store):
    aware, clock = make(any_store, {"tick_seconds": 3600})
    with aware:
        aware.emit({"kind": "memory", "layers": {"fast": 4}})
        for _ in range(3):
            say(aware, "hello")
            clock.advance(86_400)
        assert "09-10" in aware.recall("active")[0].text
        assert aware.state.memory.layers == {"fast": 4}
