import asyncio
import re
import threading
from collections import Counter

import pytest

from ambient_awareness import events


def note(aware, text, **fields):
    aware.emit(events.Note(text=text, **fields))
    assert aware.flush()


def test_the_very_next_read_sees_the_drain(aware):
    for number in range(50):
        note(aware, f"item {number}")
        assert f"item {number}" in aware.engage("hello")
        assert "Since last chat" not in aware.briefing().text


@pytest.mark.parametrize("error", [RuntimeError, asyncio.CancelledError, KeyboardInterrupt])
def test_a_turn_that_fails_loses_no_news(aware, error):
    note(aware, "keep me")
    with pytest.raises(error), aware.turn("hello"):
        raise error
    aware.flush()
    assert "keep me" in aware.engage("again")


def test_what_arrives_during_a_turn_shows_in_the_next(aware, line):
    note(aware, "before")
    with aware.turn("hello") as turn:
        note(aware, "during")
        assert line(turn.context, "Since last chat") == "before"
    assert line(aware.engage("again"), "Since last chat") == "during"


def test_commit_and_abort_work_without_a_with_block(aware):
    note(aware, "item")
    aborted = aware.turn("one", user="default")
    assert "item" in aborted.context
    aborted.abort()
    aborted.commit()
    committed = aware.turn("two", user="default")
    assert "item" in committed.context
    committed.reply("answer")
    committed.commit()
    assert "item" not in aware.briefing().text
    aware.flush()
    assert [each.reply for each in aware.state.users["default"].exchanges] == [None, "answer"]


def test_a_turn_that_is_not_human_emits_and_drains_nothing(aware):
    note(aware, "item")
    with aware.turn("scheduled", human=False) as turn:
        assert "item" in turn.context
    aware.flush()
    assert "item" in aware.briefing().text
    assert not aware.state.users


def test_a_turn_on_some_sections_drains_only_their_news(aware, line):
    aware.emit(events.Goal(name="Ship", progress=0.5))
    note(aware, "a note")
    with aware.turn("hello", sections=["goals"]) as turn:
        assert [row.split(":")[0] for row in turn.context.split("\n")[1:]] == [
            "Goals",
            "Since last chat",
        ]
        assert "a note" not in turn.context
    for _ in ("before the fold", "after it"):
        assert line(aware.briefing(), "Since last chat") == "a note"
        aware.flush()
    with pytest.raises(ValueError, match="did you mean 'goals'"):
        aware.turn("hello", sections=["goal"])


def test_an_interrupt_is_delivered_to_each_user_once(aware):
    aware.emit(events.Interrupt(id="i", text="look up"))
    aware.flush()
    heard = ["look up" in aware.engage("hello", user=user) for user in ("ana", "ana", "ben", "ben")]
    assert heard == [True, False, True, False]


def test_a_turns_text_is_masked_before_anyone_hears_it(aware):
    heard = []
    aware.subscribe(events.Event, heard.append)
    with aware.turn("use https://me:hunter2@host/") as turn:
        turn.reply("password=hunter2")
    aware.flush()
    assert len(heard) == 2
    assert "hunter2" not in repr((heard, aware.state, aware.briefing().data))


@pytest.mark.slow
def test_eight_threads_that_emit_and_take_turns_lose_nothing(make):
    aware = make(config={"max_tokens": 100_000}).start()
    heard = [Counter() for _ in range(8)]

    def listen(me):
        heard[me].update(re.findall(r"item-\d+-\d+", aware.engage("hello", user=f"user{me}")))

    def work(me):
        for number in range(60):
            aware.emit(events.Note(text=f"item-{me}-{number}"))
            if number % 7 == 0:
                aware.flush()
            listen(me)

    threads = [threading.Thread(target=work, args=[me]) for me in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert aware.flush()
    everything = Counter(f"item-{me}-{number}" for me in range(8) for number in range(60))
    for me in range(8):
        listen(me)
        assert heard[me] == everything


def test_with_no_store_the_newest_exchanges_are_recalled_and_the_rest_let_go(make):
    aware = make(config={"max_memories": 5, "default_user": "default"}).start()
    for number in range(100):
        with aware.turn(f"walrus {number}") as turn:
            turn.reply("yes")
    aware.flush()
    assert len(aware.engine.memory._database.waiting) <= 15
    recalled = {each.text for each in aware.recall("walrus", limit=50)}
    assert recalled == {f"walrus {number}" for number in range(95, 100)}


def test_a_turn_before_the_start_is_named_in_the_log(make, caplog):
    make().start().engage("Hello")
    assert caplog.messages == []
    make().engage("Hello")
    assert "before start()" in caplog.text
