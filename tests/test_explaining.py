"""The same evidence through each way of asking for it."""

import httpx
import pytest

from ambient_awareness import connect, events
from ambient_awareness.integrations.common import investigation_prompt
from ambient_awareness.service.tools import Caller, tools_for

ERROR = {"id": "a", "reason": "KeyError: 'currency'", "text": "the whole traceback"}
LOGGED = events.ErrorsLogged(log="api", errors=[ERROR])


def explain_tool(aware, *caller):
    return next(e for e in tools_for(aware, lambda: Caller(*caller)) if e.__name__ == "explain")


def test_an_investigator_gets_the_ops_briefing_and_the_evidence(make, until):
    aware, given = make(), []
    aware.investigator(match="logs:*")(given.append)
    aware.start().emit(events.Affect(pain=0.6))
    aware.emit(LOGGED)
    (investigation,) = until(lambda: given)
    assert "Errors: api: KeyError" in investigation.briefing.text
    assert "Affect" not in investigation.briefing.text
    assert "the whole traceback" in investigation.evidence
    assert "the whole traceback" in investigation_prompt(investigation)


def test_the_tool_gives_only_what_the_conversation_may_see(aware):
    aware.emit(LOGGED)
    aware.flush()
    assert "the whole traceback" in explain_tool(aware, "ann", "ops")("api")
    assert "KeyError" not in explain_tool(aware, "ann", "ops", ("alerts",))("api")
    assert "not available" in explain_tool(aware, "ann", "customer")("api")
    assert "there are: logs:api:a" in explain_tool(aware, "ann", "ops")("redis")


@pytest.mark.slow
def test_a_server_explains_to_the_client_the_command_and_http(server, ambient):
    with connect(server.url, server.token) as client:
        client.emit(LOGGED)
        assert client.flush()
        assert "the whole traceback" in client.explain("logs:api")
        assert "the whole traceback" in explain_tool(client, "ann")("api")
        with pytest.raises(ValueError, match="no problem or error matches 'redis'"):
            client.explain("redis")
    headers = {"authorization": f"Bearer {server.token}"}
    answer = httpx.post(f"{server.url}/explain", json={"key": "api"}, headers=headers)
    assert "the whole traceback" in answer.json()["text"]
    assert "the whole traceback" in ambient("explain", "api", "--store", server.store).stdout
    refused = ambient("explain", "redis", "--store", server.store)
    assert refused.returncode == 2 and "there are: " in refused.stderr


@pytest.mark.slow
def test_the_command_reads_a_store_that_nobody_serves(make, ambient, tmp_path):
    with make(store=tmp_path / "store") as aware:
        aware.emit(events.Problem(key="mail", text="mail is stuck", evidence="relay said 451"))
    assert "  relay said 451" in ambient("explain", "mail", "--store", tmp_path / "store").stdout


@pytest.mark.slow
def test_an_investigator_gets_a_cause_that_is_logged_after_the_alert(make, until, tmp_path):
    (log := tmp_path / "api.log").touch()
    aware, given = make(config={"sources": ["logs"], "logs": {"api": str(log)}}), []
    aware.investigator(match="shop")(given.append)
    aware.start().emit(events.Problem(key="shop", text="shop is down"))
    aware.flush()
    log.write_text("ERROR cannot connect to postgres\n")
    assert "cannot connect to postgres" in until(lambda: given)[0].evidence
