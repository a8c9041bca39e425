import pytest

from ambient_awareness import events


@pytest.mark.parametrize("key", ["usr", "userId", "User", "USER_ID", "user-id", "uesr", "user "])
def test_a_misspelt_user_keeps_an_event_private(key, aware):
    aware.emit({"kind": "fact", "name": "Pet", "text": "quokka", key: "ann"})
    assert aware.flush()
    assert "quokka" in aware.briefing("ann").text and "quokka" not in aware.briefing("bob").text


def test_one_that_names_nobody_is_refused(aware):
    with pytest.raises(events.InvalidEvent, match="'user'"):
        aware.emit({"kind": "note", "text": "quokka", "User": {"id": 7}})


@pytest.mark.parametrize("key", ["users", "used", "use", "user_agent", "uuid"])
def test_an_unrelated_key_is_ignored(key, aware):
    aware.emit({"kind": "fact", "name": "Pet", "text": "quokka", key: "ann"})
    assert aware.flush()
    assert "quokka" in aware.briefing("bob").text
