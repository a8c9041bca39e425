"""`/replica` without a shape is for 0.1.0, whose fields are pinned in `tests/fixtures`."""

# ruff: noqa: F811  (fixtures that are imported)

import json
from contextlib import contextmanager

import pytest

from ambient_awareness import events
from ambient_awareness.events.base import owned_by
from ambient_awareness.server.old_clients import _FIELDS
from tests.formats.fields import PATHS, PINNED
from tests.server.test_privacy import MARKER, aware, marked_events, planted  # noqa: F401

FIELDS = {path for path in PATHS if path.isidentifier()}


class Copy:
    """The state as JSON, kept up from the stream."""

    def __init__(self, lines):
        self._lines, self.parts, self.events = lines, {}, []
        self.read()

    def read(self):
        message = json.loads(next(self._lines))
        for field, key in message["gone"]:
            self.parts.pop((field, key), None)
        self.parts |= {(field, key): value for field, key, value in message["changed"]}
        self.events += message["events"]

    def read_until(self, condition):
        while not condition():
            self.read()


@contextmanager
def following(http):
    with http.stream("GET", "replica") as response:
        yield Copy(response.raise_for_status().iter_lines())


def unreadable(value, path):
    """0.1.0 ignores a record's unknown field, but refuses an unknown position or choice."""
    if isinstance(value, dict):
        for key, each in value.items():
            inner = f"{path}.*" if f"{path}.*" in PATHS else f"{path}.{key}"
            if inner in PATHS:
                yield from unreadable(each, inner)
    elif isinstance(value, list):
        for index, each in enumerate(value):
            inner = f"{path}[*]" if f"{path}[*]" in PATHS else f"{path}[{index}]"
            yield from unreadable(each, inner) if inner in PATHS else [inner]
    elif isinstance(value, str) and f"{path} = {value}" not in PINNED:
        yield from (path for line in PINNED if line.startswith(f"{path} = "))


@pytest.mark.slow
def test_it_is_sent_only_what_it_can_read_and_can_keep_to_its_user(aware, http, planted):
    with following(http) as copy:
        http.post("events", json=list(marked_events())).raise_for_status()
        aware.emit(events.ServiceHealth(name="db", status="critical"))
        copy.read_until(lambda: any(each.get("name") == "db" for each in copy.events))
    assert {field for field, _ in copy.parts} <= FIELDS
    assert {("services", "db"), ("users", "ann"), ("news", "")} <= copy.parts.keys()
    private = set()
    for (field, key), value in copy.parts.items():
        path = f"{field}.*" if f"{field}.*" in PATHS else field
        assert list(unreadable(value, path)) == []
        if MARKER in f"{key} {value}":
            private.add(field)
            if (field, key) != ("users", "ann"):
                assert {f"{path}.user", f"{path}.event.user"} & PATHS, field
                assert value.get("event", value)["user"] == "ann"
    assert {"alerts", "goals", "interrupts", "pains", "tasks", "users"} <= private
    assert all(key.isprintable() for field, key in copy.parts if field == "pains")
    kinds = {each["kind"] for each in copy.events if each.get("user") == "ann"}
    assert {kind for kind in kinds if f"<{kind}>.user" not in PATHS} == {"mail"}
    assert "goal" in kinds


def test_the_fields_that_it_is_sent_are_all_those_that_were_released():
    assert FIELDS - {"custom"} == _FIELDS


@pytest.mark.parametrize("user", [None, "ann"])
def test_what_expires_leaves_its_copy(aware, http, clock, user):
    aware.emit(events.Note(text="earlier", key="sale", **owned_by(user)))
    aware.emit(events.Note(text="brief", key="sale", ttl=5, **owned_by(user)))
    aware.emit(events.Note(text="lasting", **owned_by(user)))
    aware.flush()
    with following(http) as copy:
        assert "brief" in str(copy.parts)
        clock.advance(10)
        aware.tick()
        copy.read_until(lambda: copy.parts["now", ""] == aware.state.now)
    assert [each for each in ("earlier", "brief", "lasting") if each in str(copy.parts)] == [
        "lasting"
    ]


def test_notes_that_a_turn_had_no_room_for_are_still_unread(aware, http):
    for number in range(40):
        aware.emit(events.Note(text=f"{number} " + "word " * 60))
    aware.flush()
    aware.engage("hello", user="ann")
    aware.flush()
    first_owed = min(first for _, first, _ in aware.state.users["ann"].cursor.owed)
    with following(http) as copy:
        assert copy.parts["users", "ann"]["cursor"] == [first_owed - 1, {}, []]


class TestForCustomers:
    @pytest.fixture
    def aware(self, make):
        return make(config={"profile": "customer"}).start()

    def test_it_is_refused_as_it_would_show_them_everything(self, http):
        with http.stream("GET", "replica") as response:
            assert response.status_code == 426
            assert b"a 0.1.0 client" in response.read()
        with http.stream("GET", "replica?shape=2") as response:
            assert response.status_code == 200
