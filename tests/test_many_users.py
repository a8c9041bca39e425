"""A large state costs a turn nothing, and travels in small parts."""

import pytest

from ambient_awareness import connect, events
from ambient_awareness.scenarios import replay
from ambient_awareness.state.core.exchanges import Exchange
from ambient_awareness.state.core.news import MAX_SHARED
from ambient_awareness.state.trie import Trie
from ambient_awareness.testing import Simulation
from tests.test_client import TOKEN, serving

USERS = 600
TEXT = 'é"北👩‍👩‍👧 ' * 60


@pytest.fixture
def crowded(make, tmp_path):
    with make(store=tmp_path / "store", clock=None) as aware:
        for number in range(USERS):
            aware.emit(events.UserMessage(user=f"user {number}", text=f"{number} {TEXT}"))
        assert aware.flush(60)
    return lambda **more: make(store=tmp_path / "store", clock=None, **more).start()


@pytest.mark.slow
def test_a_large_snapshot_is_recorded_in_pieces_and_replays_whole(crowded, tmp_path):
    aware = crowded(record=(path := tmp_path / "r.jsonl"))
    aware.stop()
    assert path.stat().st_size > 700_000 > 3 * max(map(len, path.read_bytes().splitlines()))
    assert replay(path).simulation.state.users == aware.state.users
    assert len(aware.state.users) == USERS


@pytest.mark.slow
def test_a_client_can_fetch_a_large_state(crowded):
    with serving(aware := crowded()) as url, connect(url, TOKEN, timeout=30) as client:
        assert client.state.users == aware.state.users


def test_news_among_many_users_looks_at_none_of_them_and_keeps_the_latest_counts(monkeypatch):
    sim = Simulation()
    for number in range(USERS):
        sim.emit(events.UserMessage(user=f"user {number}", text="Hello"))
    for name in ("values", "items"):
        monkeypatch.setattr(Trie, name, None)
    for number in range(2 * MAX_SHARED):
        sim.emit(events.Note(text=f"note {number}"))
        if number == 99:
            sim.emit(events.UserMessage(user="user 7", text="And now?"))
    *told, more = sim.briefing("user 7").data["since_last_chat"]
    assert len(told) + int(more.split()[0]) == 2 * MAX_SHARED - 100


@pytest.mark.slow
def test_the_last_20_exchanges_are_kept():
    sim = Simulation()
    for number in range(25):
        with sim.turn(f"question {number}", user="default") as turn:
            turn.reply(f"answer {number}")
    exchanges = sim.state.users["default"].exchanges
    assert exchanges[-1] == Exchange(sim.now, turn.id, "question 24", "answer 24")
    assert len(exchanges) == 20


def test_with_no_store_users_who_made_room_are_counted_and_logged(make, caplog):
    aware = make(config={"max_users": 10}).start()
    for number in range(25):
        aware.emit(events.Fact(name="Plan", text="gold", user=f"user {number}"))
    assert aware.flush()
    assert (len(aware.state.users), aware.status()["users_lost"]) == (10, 15)
    assert "forgotten beyond max_users, as there is no store" in caplog.text
