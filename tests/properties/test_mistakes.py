"""Ordinary mistakes at random, through each way in: Ann's marker never reaches another user."""

import json
from contextlib import suppress

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ambient_awareness import Section, connect, events
from ambient_awareness.cli.group import ambient
from ambient_awareness.events.codec import builtin_kinds, to_fields
from ambient_awareness.renderers.profiles import PROFILES
from ambient_awareness.testing import any_event
from tests.properties.test_privacy import KINDS, MARKER, marked
from tests.test_client import TOKEN, serving


class Result(events.Event):
    text: str
    user: str | None = None


LAB = Section("Lab", [Result], None, lambda _, event: event.text, lambda text, now: text)
CLASSES = builtin_kinds() | {"result": Result}
# The first two are right. Leaving the user out is how an event is shared, so it is no mistake.
NAMINGS = [{"user": "ann"}, {"user_id": "ann"}, {"user": None}, {"user_id": None}, {"user": ""}]
NAMINGS += [{key: "ann"} for key in ("owner", "username", "userId", "usr", "User", "customer")]
FIELDS = st.one_of(
    any_event(KINDS, only=True).map(lambda event: to_fields(marked(event))),
    st.just({"kind": "result", "text": MARKER}),
    st.just({"kind": "process_health", "name": MARKER, "status": "gone"}),  # It takes no user.
)
EMITS = ["constructor", "dict", "decode", "client", "body", "query", "command", "spool"]
TURNS = ["turn", "inject", "message", "client's turn", "turn over HTTP"]
STEPS = st.tuples(st.sampled_from(EMITS + TURNS), FIELDS, st.sampled_from([*NAMINGS, {}]))


class Host:
    def __init__(self, aware, url, http, client, store):
        self.aware, self.url, self.http, self.client, self.store = aware, url, http, client, store

    def emit(self, way, fields, naming):
        fields = {name: each for name, each in fields.items() if name != "user"}
        whole = fields | (naming or {"user": "ann"})
        if way == "constructor":
            self.aware.emit(CLASSES[whole.pop("kind")](**whole))
        elif way == "decode":
            self.aware.emit(events.decode(json.dumps(whole), [Result]))
        elif way in ("dict", "client"):
            (self.aware if way == "dict" else self.client).emit(whole)
        elif way == "body":
            self.http.post("/events", json=whole)
        elif way == "query":
            self.http.post("/events", json=fields, params=naming or {"user": "ann"})
        else:
            with pytest.MonkeyPatch.context() as patch:
                if way == "command":
                    patch.setenv("AMBIENT_URL", self.url)
                    patch.setenv("AMBIENT_TOKEN", TOKEN)
                words = ["emit", "--store", str(self.store), json.dumps(whole)]
                ambient.main(words, standalone_mode=False)

    def say(self, way, naming):
        if way == "message":
            self.aware.emit({"kind": "user_message", "text": MARKER} | naming)
        elif way == "turn over HTTP":
            opened = self.http.post("/turns", json={"text": MARKER} | naming)
            self.http.post(f"/turns/{opened.json().get('id')}/commit", json={"reply": MARKER})
        elif way == "inject":
            with self.aware.inject([{"role": "user", "content": MARKER}], **naming) as turn:
                turn.reply(MARKER)
        else:
            with (self.aware if way == "turn" else self.client).turn(MARKER, **naming) as turn:
                turn.reply(MARKER)

    def shown_to(self, **user):
        briefings = [self.aware.briefing(profile=profile, **user) for profile in PROFILES]
        served = self.http.post("/turns", json={"text": "", "human": False} | user).json()
        recalled = self.aware.recall(MARKER, **user)
        return repr([[(each.data, each.telemetry) for each in briefings], served, recalled]).lower()


@pytest.mark.slow
def test_a_marker_reaches_no_other_user_whatever_the_mistake(make, tmp_path):
    aware = make(config={"max_tokens": 5000}, store=tmp_path, extensions=[LAB]).start()
    headers, tried = {"Authorization": f"Bearer {TOKEN}"}, set()
    with (
        serving(aware) as url,
        httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=20) as http,
        connect(url, TOKEN, timeout=20) as client,
    ):
        host = Host(aware, url, http, client, tmp_path)

        @settings(max_examples=40)
        @given(st.lists(STEPS, min_size=8, max_size=8))
        def check(steps):
            for way, fields, naming in steps:
                tried.add(way)
                with suppress(ValueError, TypeError):
                    host.emit(way, fields, naming) if way in EMITS else host.say(way, naming)
            assert client.flush(20) or client.flush(20)  # The first owns up to a dropped event.
            aware.tick()
            for stranger in ({"user": "bob"}, {"user": "default"}, {}):
                assert MARKER not in host.shown_to(**stranger)

        check()
        assert MARKER in host.shown_to(user="ann") and tried == {*EMITS, *TURNS}
