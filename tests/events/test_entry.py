import pytest
from hypothesis import given
from hypothesis import strategies as st

from ambient_awareness import InvalidEvent, events
from ambient_awareness.events.entry import Entry
from ambient_awareness.events.masking import MAX_TEXT, mask, safe_name, safe_text

SECRET = "Zx9" * 12


@pytest.mark.parametrize(
    "text",
    [
        f"postgres://admin:{SECRET}@db/main",
        f"https://admin:p@{SECRET}@host/",
        f"Bearer {SECRET}",
        f"Authorization: Basic {SECRET}",
        f"key sk-{SECRET}",
        f"sk-ant-api03-{SECRET}",
        f"ghp_{SECRET}",
        f"github_pat_{SECRET}",
        f"xoxb-{SECRET}",
        f"hf_{SECRET}",
        f"AIza{SECRET}",
        f"eyJ{SECRET}.{SECRET}.{SECRET}",
        f"login --password {SECRET}",
        f"password: {SECRET}",
        f"DB_PASSWORD={SECRET} run",
        f'{{"api_key": "{SECRET}"}}',
        f"https://host/?access_token={SECRET}&x=1",
        f"-----BEGIN RSA PRIVATE KEY-----\n{SECRET}",
    ],
)
def test_credentials_are_masked(text):
    masked = Entry().admit({"kind": "note", "text": text}, 1.0).text
    assert "Zx9" not in masked
    assert "***" in masked


@pytest.mark.parametrize(
    "text",
    [
        "task-runner-for-the-nightly-build",
        "max_tokens=550",
        "the bearer token expired",
        "a@b.example",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert mask(text) == text


def test_nested_fields_are_masked():
    event = Entry().admit({"kind": "memory", "layers": {f"ghp_{SECRET}": 1}}, 1.0)
    assert list(event.layers) == ["***"]


def test_a_credential_at_the_length_limit_is_masked_before_the_cut():
    assert "Zx9" not in safe_text("x" * (MAX_TEXT - 12) + f" ghp_{SECRET}")


@pytest.mark.parametrize("lines", [900, 9000])
def test_text_that_is_cut_says_so(lines):
    given = {"kind": "problem", "key": "db", "text": "down", "evidence": "no answer\n" * lines}
    event = Entry().admit(given, 1.0)
    assert event.evidence.endswith("…") and len(event.evidence) <= MAX_TEXT
    assert Entry().read(event) == event


def test_a_long_name_stays_the_one_that_a_store_knows():
    assert safe_name("ann " * 60) == "#f71f8175d18d " + "ann " * 45


def test_masked_names_stay_distinct():
    assert safe_name(f"sk-{SECRET}1") != safe_name(f"sk-{SECRET}2")


PIECES = ["://", "@", "token=", "Bearer ", "sk-", SECRET, '"', " ", "\ud800", "é", "*", "="]


@given(st.lists(st.sampled_from(PIECES)).map("".join), st.integers(20, 60))
def test_making_text_safe_twice_changes_nothing(text, limit):
    once = safe_text(text, limit)
    assert safe_text(once, limit) == once
    assert len(once.encode().decode()) <= limit
    assert safe_name(safe_name(text)) == safe_name(text)


def test_coordinates_are_dropped():
    event = Entry().admit(events.Heartbeat(lat=35.8989, lon=14.5146), 1.0)
    assert (event.lat, event.lon) == (None, None)


def test_a_time_is_stamped_and_never_in_the_future():
    times = [Entry().admit(events.Goal(name="x", at=at), 100.0).at for at in (None, 50, 500)]
    assert times == [100, 50, 100]


def test_a_host_cannot_forge_a_decision():
    with pytest.raises(InvalidEvent, match="only the library"):
        Entry().admit(events.AlertRaised(key="k", alert=1, text="x", severity="warning"), 1.0)


def test_a_hosts_event_loses_coordinates_and_named_secrets_too():
    class Seen(events.Event):
        meta: dict[str, str]
        lat: float | None = None
        lon: float | None = None

    event = Entry([Seen]).admit(Seen(meta={"Password": "plain"}, lat=1.5, lon=2.5), 1.0)
    assert event == Seen(meta={"Password": "***"}, at=1.0)


@pytest.mark.parametrize(
    "name",
    [
        "auth0|5f7c8ec7c33c6c004bbafe82",
        "auth:9f3a1b2c4d5e6f70",
        "api_key:rotation",
        "vault-token:renew-failed-3",
        "prometheus:KubeSecret:9f3a1b2c4d5e6f70",
    ],
)
def test_an_id_stays_what_a_released_store_knows_it_by(name):
    event = Entry().admit({"kind": "problem", "key": name, "user": name, "text": "x"}, 1.0)
    assert (event.key, event.user) == (name, name)
