"""What the server keeps for the live page is bounded, and has every caller's turns."""

from ambient_awareness import connect, events
from ambient_awareness.events.told import Told
from ambient_awareness.service.http import history
from ambient_awareness.service.http.history import History
from ambient_awareness.state import State


def told(user, turn, at=1.0, **fields):
    return Told(at, str(turn), user, "full", "text", **fields)


def test_a_talkative_user_takes_no_room_from_another_and_a_long_turn_keeps_its_context():
    kept = History(lambda: 0)
    kept.hear_told(told("ann", "hers"))
    for number in range(500):
        kept.hear_told(told("bob", number, number))
    for number in range(100):
        kept.hear_told(told("bob", 499, 500 + number, is_update=True))
    newest = kept.turns("bob")[0]
    assert (len(kept.turns("ann")), len(kept.turns("bob"))) == (1, 20)
    assert (newest.parts[0].at, newest.parts[-1].at, newest.dropped) == (499, 599, 71)


def test_the_longest_silent_users_make_room(monkeypatch):
    monkeypatch.setattr(history, "MAX_CHARACTERS", 1000)
    kept = History(lambda: 0)
    for user in "abcde":
        kept.hear_told(told(user, user))
    assert kept.users(10) == ["e", "d", "c"]


def test_a_turn_that_was_on_its_way_does_not_outlive_an_erasure():
    kept = History(lambda: 10)
    kept.hear((events.UserErased(user="ann"),), State())
    kept.hear_told(told("ann", "before", 9))
    kept.hear_told(told("ann", "after", 11))
    assert [each.parts[0].turn for each in kept.turns(None)] == ["after"]


def test_turns_over_http_and_a_clients_are_listed_and_not_streamed(aware, http):
    opened = http.post("turns", json={"text": "Hi", "facts": {"Cart": "a rare thing"}}).json()
    with connect(str(http.base_url), "secret", timeout=20) as client:
        with client.turn("Hello", facts={"Cart": "a rare thing"}) as turn:
            pass
        assert client.flush() and client.status()["client"]["dropped"] == 0
    listed = {each["id"]: each["parts"][0]["text"] for each in http.get("view").json()["turns"]}
    assert listed == {opened["id"]: opened["context"], turn.id: turn.context}
    aware.emit(events.Note(text="the end"))
    with http.stream("GET", "events?after=0") as stream:
        for line in stream.iter_lines():
            assert "a rare thing" not in line
            if "the end" in line:
                break


def test_a_held_token_gets_no_view(http):
    assert http.get("view", headers={"authorization": "Bearer on-call"}).status_code == 403


def test_an_update_brings_back_a_turn_that_was_pushed_out_unless_it_was_erased():
    kept = History(lambda: 50)
    for user in ("ann", "bob"):
        for number in range(26):
            kept.hear_told(told(user, number, number))
    kept.hear((events.UserErased(user="bob"),), State())
    for user in ("ann", "bob"):
        kept.hear_told(told(user, 0, 60, is_update=True))
    assert [each.at for each in kept.turns("ann")[-1].parts] == [0, 60]
    assert [each.at for each in kept.turns("bob")[-1].parts] == [60]
    assert [each.at for each in kept.turns(None)[-1].parts] == [0, 60]
