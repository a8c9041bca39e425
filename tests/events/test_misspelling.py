import pytest

from ambient_awareness import Section, events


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


@pytest.mark.parametrize("key", ["user", "user_id"])
def test_a_user_on_a_kind_that_takes_none_is_logged_once(key, aware, caplog):
    aware.emit({"kind": "routines", "enabled": 1, "total": 2})
    assert caplog.messages == []
    for _ in range(2):
        aware.emit({"kind": "routines", "enabled": 1, "total": 2, key: "ann"})
    assert caplog.messages == [
        "events of the kind 'routines' take no 'user', so all users share them"
    ]


@pytest.mark.parametrize("key", ["user_id", "userId"])
def test_a_hosts_own_kind_stays_private_too(key, make):
    class Result(events.Event):
        text: str
        user: str | None = None

    fold, line = lambda _, event: event.text, lambda text, now: text
    aware = make(extensions=[Section("Lab", [Result], None, fold, line, per_user=True)]).start()
    aware.emit({"kind": "result", "text": "quokka", key: "ann"})
    assert aware.flush()
    assert "quokka" in aware.briefing("ann").text and "quokka" not in aware.briefing("bob").text
