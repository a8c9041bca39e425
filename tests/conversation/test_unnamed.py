"""A turn that names no user could be anyone's, so it keeps no words and is shown none."""

import pytest

from ambient_awareness import events
from ambient_awareness.integrations.common import MissingUser

SAID = "my test came back positive"


def by_turn(aware):
    with aware.turn(SAID) as turn:
        turn.reply(f"Sorry that {SAID}")


def by_inject(aware):
    with aware.inject([{"role": "user", "content": SAID}]) as turn:
        turn.reply(f"Sorry that {SAID}")


each_way = pytest.mark.parametrize(
    "say",
    [
        by_turn,
        by_inject,
        lambda aware: aware.engage(SAID),
        lambda aware: aware.emit(events.UserMessage(text=SAID)),
        lambda aware: aware.emit({"kind": "user_message", "text": SAID}),
    ],
)


@each_way
def test_it_keeps_no_words_and_still_drains(say, make, tmp_path):
    with make(store=tmp_path, record=tmp_path / "day.jsonl") as aware:
        aware.emit(events.Note(text="the backup finished"))
        assert aware.flush()
        say(aware)
        assert aware.flush()
        context = aware.engage("Hello")
        assert "positive" not in context and "backup" not in context
        assert aware.recall("positive") == aware.recall("positive", user="default") == []
    assert [each.name for each in tmp_path.glob("*.*") if b"positive" in each.read_bytes()] == []


@each_way
def test_default_user_names_its_user(say, make, line):
    aware = make(config={"default_user": "dana", "profile": "customer"}).start()
    aware.emit(events.Heartbeat(device_class="phone"))
    say(aware)
    assert aware.flush()
    assert line(aware.briefing(profile="full"), "Recent") == SAID
    assert "phone" in aware.briefing("dana").text and "phone" not in aware.briefing("default").text
    assert [each.user for each in aware.recall("positive")] == ["dana"]


def test_what_is_stored_for_default_is_reached_only_by_that_name(make, tmp_path, line):
    with make(store=tmp_path) as aware:
        aware.engage(SAID, user="default")
        aware.emit(events.Note(text="learned: is positive", user="default", key="job:facts"))
        assert aware.flush()
        assert "positive" not in aware.engage("Hello") + repr(aware.briefing().data)
        assert aware.recall("positive") == []
    with make(store=tmp_path, config={"default_user": "default"}) as aware:
        assert line(aware.engage("Hello"), "Recent") == SAID
        assert [each.text for each in aware.recall("positive")] == [SAID]


@each_way
def test_under_customer_it_raises(say, make):
    with pytest.raises(ValueError, match="the profile 'customer'"):
        say(make(config={"profile": "customer"}).start())


def test_so_does_a_report_of_presence(make):
    with pytest.raises(events.InvalidEvent, match="'user' is required"):
        make(config={"profile": "customer"}).emit(events.Heartbeat(place="the clinic"))


def test_so_does_one_that_asks_for_that_profile(aware):
    with pytest.raises(MissingUser, match="default_user"):
        aware.turn(SAID, profile="customer")
