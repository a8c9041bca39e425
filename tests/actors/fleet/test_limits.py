"""Under an operator's limits and permissions, the aggregator hears or says why not."""

import json

import pytest
from nats.js.api import StreamConfig

USERS = """
no_auth_user: anyone
authorization {{ users = [{{user: anyone}}, {{user: u, password: p, permissions: {{ {} }} }}] }}
"""


@pytest.fixture
def join(make):
    def join(server, **table):
        table = {"url": server.url, "user": "u", "password_env": "NATS_SECRET"} | table
        return make(config={"nats": table}, clock=None).start()

    return join


def error_of(aware):
    return aware.status()["sources"]["nats"]["error"] or ""


def change_consumers(server, **limits):
    async def change(jetstream, _):
        ask = jetstream._nc.request
        listed = json.loads((await ask("$JS.API.CONSUMER.LIST.AMBIENT", b"")).data)
        for each in listed["consumers"]:
            wanted = {"stream_name": "AMBIENT", "config": each["config"] | limits}
            subject = f"$JS.API.CONSUMER.CREATE.AMBIENT.{each['name']}"
            assert b'"error"' not in (await ask(subject, json.dumps(wanted).encode())).data
        return listed["consumers"]

    return server.ask(change)


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        "jetstream { limits { max_request_batch: 500 } }",
        "jetstream { limits { max_request_batch: 1 } }",
        "jetstream { limits { max_ack_pending: 2 } }",
        USERS.format('publish: {deny: "$JS.ACK.>"}'),
    ],
)
def test_it_hears_under_the_servers_limits(serve, join, until, settings):
    server = serve(settings)
    for number in range(5):
        server.publish({"kind": "goal", "name": str(number)})
    aware = join(server)
    until(lambda: len(aware.state.goals) == 5)


@pytest.mark.slow
@pytest.mark.parametrize("limit", [{"max_expires": 10**6}, {"max_batch": 5}, {"max_bytes": 1}])
def test_it_hears_when_its_consumer_is_given_limits(serve, join, until, limit):
    server = serve("")
    aware = join(server)
    until(lambda: change_consumers(server, **limit))
    for count in (1, 2):  # The first may answer a request from before the change.
        server.publish({"kind": "goal", "name": str(count)})
        until(lambda count=count: len(aware.state.goals) == count)


@pytest.mark.slow
@pytest.mark.parametrize("subject", ["$JS.API.CONSUMER.MSG.NEXT.>", "$JS.API.CONSUMER.CREATE.>"])
def test_a_permission_that_it_lacks_is_named(serve, join, until, subject):
    server = serve(USERS.format(f'publish: {{deny: "{subject}"}}'))
    server.publish({"kind": "goal", "name": "a"})
    aware = join(server)
    until(lambda: "permissions violation" in error_of(aware))
    assert aware.briefing().data["stale"] == ["nats"]


@pytest.mark.slow
def test_an_agent_names_the_permission_that_it_lacks(serve, join, until):
    agent = join(serve(USERS.format('publish: {deny: "ambient.>"}')), role="agent")
    until(lambda: "permissions violation" in agent.status()["faults"].get("nats", ""))


@pytest.mark.parametrize("subject", ["shop.>", "ambient.other.>", "ambient.*", "ambient.hosts.*"])
def test_a_stream_for_other_subjects_is_named(subject, serve, join, until):
    server = serve("")
    server.ask(lambda js, _: js.update_stream(StreamConfig(name="AMBIENT", subjects=[subject])))
    aware = join(server)
    until(lambda: "takes no subject under ambient." in error_of(aware))
    agent = join(server, role="agent")
    until(lambda: "check the stream's subjects" in agent.status()["faults"].get("nats", ""))


@pytest.mark.slow
def test_news_that_is_too_large_is_counted_and_holds_up_no_other(serve, join, until):
    server = serve("")
    small = StreamConfig(name="AMBIENT", subjects=["ambient.>"], max_msg_size=600)
    server.ask(lambda js, _: js.update_stream(small))
    aware, agent = join(server), join(server, role="agent", host="box")
    for text in ("long " * 150, "short"):
        agent.emit({"kind": "note", "text": text})
    until(lambda: "box: short" in aware.briefing().text)
    assert "box: a piece of news was too large for NATS" in aware.briefing().text


def test_news_that_an_outage_dropped_is_told_though_no_more_follows(
    serve, join, until, monkeypatch
):
    monkeypatch.setattr("ambient_awareness.actors.fleet.agent.CAPACITY", 2)
    monkeypatch.setattr("ambient_awareness.actors.fleet.agent.RETRY", 0.05)
    (server := serve("")).kill()
    agent = join(server, role="agent", host="box")
    for text in "abcde":
        agent.emit({"kind": "note", "text": text})
    assert agent.flush(20)
    server.start()
    told = ["box: a", "box: b", "box: 3 pieces of news were dropped in an outage"]
    until(lambda: server.notes() == told)
    agent.stop()
