import pytest

from ambient_awareness import connect, events
from ambient_awareness.server import create_app

HELD = {"Authorization": "Bearer held"}
OPEN_TO_IT = {"/wait", "/healthz", "/briefing", "/briefing.txt", "/turns"}


@pytest.fixture(autouse=True)
def problems(aware):
    aware.emit(events.Problem(key="db", text="the database is down"))
    aware.emit(events.Problem(key="shop", text="deliveries are late", public=True))
    aware.flush()


@pytest.mark.slow
@pytest.mark.parametrize("how", [{"params": {"profile": "customer"}}, {"headers": HELD}])
def test_a_profile_is_asked_for_or_comes_with_the_token(http, how):
    for method, path in [("GET", "briefing"), ("GET", "briefing.txt"), ("POST", "turns")]:
        text = http.request(method, path, json={"text": "hi", "user": "default"}, **how).text
        assert "deliveries are late" in text and "database" not in text
        assert "database" in http.request(method, path, json={"text": "hi", "user": "default"}).text


@pytest.mark.slow
def test_an_unknown_profile_is_refused(http):
    answers = [http.get(f"{path}?profile=x") for path in ("briefing", "events", "metrics", "")]
    for answer in (*answers, http.post("turns", json={"text": "", "profile": ""})):
        assert answer.status_code == 422 and "customer" in answer.json()["error"]


@pytest.mark.slow
def test_a_held_token_is_refused_on_every_other_route(app, aware, http):
    silence = {"kind": "alert_silenced", "key": "*", "seconds": 60}
    for route in app.routes:
        if route.path not in OPEN_TO_IT and not route.path.startswith("/turns/"):
            for method in route.methods:
                answer = http.request(method, route.path, headers=HELD, json=silence)
                assert answer.status_code == 403, route.path
    assert aware.flush() and not aware.state.silences
    with pytest.raises(ConnectionError, match="held to a profile"):
        connect(str(http.base_url), "held", timeout=20)


@pytest.mark.slow
def test_a_held_token_gets_no_other_profile(http):
    for answer in (
        http.get("briefing?profile=full", headers=HELD),
        http.get("briefing.txt?profile=customer&profile=ops", headers=HELD),
        http.post("turns?profile=full", json={"text": "", "user": "default"}, headers=HELD),
        http.post("turns?profile=customer", json={"text": "", "profile": "full"}, headers=HELD),
    ):
        assert answer.status_code == 403 and "database" not in answer.text
    mark = http.post("turns", json={"text": "", "user": "default"}).json()["mark"]
    asked = {"text": "", "user": "default", "since": mark, "sections": ["alerts", "system"]}
    assert "database" not in http.post("turns", json=asked, headers=HELD).json()["context"]
    refused = http.post(
        "turns", json={"text": "", "user": "default", "sections": ["x"]}, headers=HELD
    )
    assert refused.status_code == 422 and "gpu" not in refused.text


@pytest.mark.slow
def test_a_held_token_reaches_only_its_own_turns(http):
    for token in ("secret", "on-call"):
        headers = {"Authorization": f"Bearer {token}"}
        id = http.post("turns", json={"text": "", "user": "default"}, headers=headers).json()["id"]
        for step in ("update", "commit", "abort"):
            assert http.post(f"turns/{id}/{step}", headers=HELD).status_code == 404
        assert http.post(f"turns/{id}/commit", headers=headers).status_code == 204
    id = http.post("turns", json={"text": "", "user": "default"}, headers=HELD).json()["id"]
    assert http.post(f"turns/{id}/update", headers=HELD).status_code == 200
    assert http.post(f"turns/{id}/commit", json={"touched": ["."]}, headers=HELD).status_code == 403
    assert http.post(f"turns/{id}/commit", headers=HELD).status_code == 204


@pytest.mark.parametrize(
    ("tokens", "message"),
    [
        ({"customer": "secret"}, "must differ"),
        ({"customer": "a", "ops": "a"}, "must differ"),
        ({"customer": ""}, "not empty"),
        ({"custmer": "a"}, "did you mean 'customer'"),
    ],
)
def test_a_bad_held_token_is_an_error(aware, tokens, message):
    with pytest.raises(ValueError, match=message):
        create_app(aware, "secret", profile_tokens=tokens)
