"""The table of operations, over HTTP."""

import pytest

from ambient_awareness import __version__

pytestmark = pytest.mark.slow


@pytest.fixture
def call(http):
    def call(operation, version=__version__, token="secret", **arguments):
        headers = {"ambient-version": version, "authorization": f"Bearer {token}"}
        return http.post(f"operations/{operation}", json=arguments, headers=headers)

    return call


def test_each_operation_answers_as_the_loop_does(aware, call):
    assert call("emit", events={"kind": "note", "text": "lunch"}, user="ann").json()["accepted"]
    briefing = aware.briefing("ann")
    assert "lunch" in briefing.text and call("briefing", user="ann").json() == {
        name: getattr(briefing, name) for name in ("text", "telemetry", "age", "data")
    }
    assert call("status").json() == aware.status()
    aware.engage("I keep a quokka", user="ann")
    assert "quokka" in call("recall", query="quokka", user="ann").json()[0]["text"]
    assert "quokka" in call("tool", name="recall", arguments={"query": "quokka"}, user="ann").json()
    assert call("erase", user="ann").json() == {"erased": True}


@pytest.mark.parametrize(
    ("operation", "arguments", "named"),
    [
        ("briefing", {"profile": "marmalade"}, "'profile'"),
        ("briefing", {"usr": "marmalade"}, "'usr'"),
        ("recall", {"query": "a", "limit": "marmalade"}, "'limit'"),
        ("tool", {"name": "marmalade"}, "'name'"),
        ("tool", {"name": "what_changed", "arguments": {"minutes": "marmalade"}}, "'minutes'"),
        ("dance", {}, "'dance'"),
    ],
)
def test_a_refusal_names_the_field_and_not_its_value(call, operation, arguments, named):
    answer = call(operation, **arguments)
    assert answer.status_code == 422 and named in answer.json()["error"]
    assert "marmalade" not in answer.text


def test_a_peer_of_another_version_is_told_which_to_install(http, call):
    for answer in (call("status", "0.0.1"), http.get("replica?shape=2"), http.post("replica")):
        assert answer.status_code == 426 and __version__ in answer.json()["error"]


def test_a_held_token_has_only_a_hook_in_its_own_profile(call):
    assert call("briefing", token="on-call").status_code == 403
    hook = {"call": {"moment": "prompt"}, "session": {}, "project": "/", "environ": {}}
    hook |= {"keep_prompts": False, "knows_place": False}
    codes = [call("hook", token="on-call", profile=p, **hook).status_code for p in ("ops", "full")]
    assert codes == [200, 403]
