"""A real NATS server, with agents and aggregators as processes."""

import asyncio
import json
import subprocess
import sys
import time

import pytest
from nats.js.errors import NoStreamResponseError

from ambient_awareness import Section, events
from ambient_awareness.actors.fleet import link
from ambient_awareness.config.tables import Nats
from tests.actors import loopback
from tests.programs import program

pytestmark = pytest.mark.slow

TOTAL = 10_000


class Server:
    def __init__(self, folder, *options):
        self._command = [program("nats-server"), "-js", "-a", "127.0.0.1", "-sd", folder, *options]
        self._port = "-1"  # Any that is free, and after a restart the same.
        self.start()
        self.url = f"nats://127.0.0.1:{self._port}"

    def start(self):
        self.process = subprocess.Popen([*self._command, "-p", self._port], stderr=subprocess.PIPE)
        for line in self.process.stderr:
            if b"Listening for client connections" in line:
                self._port = line.decode().strip().rpartition(":")[2]
            elif b"Server is ready" in line:
                return
        pytest.fail("nats-server did not start")

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def ask(self, question):
        async def main():
            client, info = await link.connect(Nats(url=self.url))
            try:
                return await question(client.jetstream(), info)
            finally:
                await client.close()

        return asyncio.run(main())

    def publish(self, fields, **options):
        async def publish(js, info):
            async with asyncio.timeout(20):
                while True:
                    try:
                        return await js.publish("ambient.events", payload, **options)
                    except NoStreamResponseError:  # A loop is making the stream at this moment.
                        await asyncio.sleep(0.01)

        payload = json.dumps(fields).encode()
        self.ask(publish)

    def notes(self):
        async def read(js, info):
            pull, found = await js.pull_subscribe("ambient.hosts.*.events"), []
            while waiting := (await pull.consumer_info()).num_pending:
                for message in await pull.fetch(min(waiting, 500), 20):
                    found.append(json.loads(message.data)["text"])
                    await message.ack()
            return found

        return self.ask(read)


@pytest.fixture
def spawn():
    started = []

    def spawn(code, *arguments):
        started.append(
            subprocess.Popen(
                [sys.executable, "-c", code, *map(str, arguments)], stdout=subprocess.PIPE
            )
        )
        return started[-1]

    yield spawn
    for process in started:
        process.kill()
        process.communicate()


AGENT = """
import sys, time
from ambient_awareness import Awareness, events
config = {"sources": [], "nats": {"url": sys.argv[1], "role": "agent", "host": "box"}}
with Awareness(config=config) as aware:
    for number in range(int(sys.argv[2]), int(sys.argv[3])):
        aware.emit(events.Note(text=str(number)))
        time.sleep(0.0002)
    time.sleep(600)
"""
AGGREGATOR = """
import sys, time
from ambient_awareness import Awareness
from tests.actors.fleet.test_nats import TALLY
config = {"sources": [], "nats": sys.argv[1]}
with Awareness(config=config, store=sys.argv[2], extensions=[TALLY]) as aware:
    while True:
        print(aware.state.custom.get("tally", (0,))[0], flush=True)
        time.sleep(0.02)
"""


def tally(value, note):
    """How many numbered notes came, and a bit for each."""
    number = note.text.removeprefix("box: ")
    return (value[0] + 1, value[1] | 1 << int(number)) if number.isdigit() else value


TALLY = Section("Tally", [events.Note], (0, 0), tally, lambda *_: None)


@pytest.mark.parametrize("victim", ["server", "agent", "aggregator"])
def test_a_kill_loses_nothing_acknowledged_and_counts_nothing_twice(
    nats, spawn, make, until, tmp_path, victim
):
    store = tmp_path / "store"
    aggregator = spawn(AGGREGATOR, nats.url, store)
    assert aggregator.stdout.readline()
    agent = spawn(AGENT, nats.url, 0, TOTAL)
    seen = next(count for line in aggregator.stdout if (count := int(line)) >= 500)
    assert seen < TOTAL
    if victim == "server":
        nats.kill()
        nats.start()
    elif victim == "agent":
        agent.kill()
        agent.wait()
        spawn(AGENT, nats.url, len(nats.notes()), TOTAL)
    if victim != "aggregator":
        assert any(int(line) >= TOTAL for line in aggregator.stdout)
    aggregator.kill()
    aggregator.wait()
    aware = make(config={"nats": nats.url}, store=store, extensions=[TALLY], clock=None).start()
    until(lambda: aware.state.custom.get("tally", (0,))[0] >= TOTAL, 60)
    aware.tick()
    assert aware.state.custom["tally"] == (TOTAL, 2**TOTAL - 1)


def test_hosts_problems_silence_and_outages_reach_the_briefing(
    nats, spawn, make, until, tmp_path, line
):
    aware = make(config={"nats": nats.url, "tick_seconds": 1}, clock=None).start()
    (config := tmp_path / "agent.toml").write_text("tick_seconds = 0.7\nsources = []")
    command = "from ambient_awareness.cli import main; main()"
    others = [
        spawn(command, "agent", "--nats", nats.url, "--host-name", n, "--config", config)
        for n in "bc"
    ]
    agent = make(
        config={"nats": {"url": nats.url, "role": "agent", "host": "a"}}, clock=None
    ).start()
    agent.emit(events.Problem(key="fan", text="fan stopped"))
    until(lambda: line(aware.briefing(), "Hosts") == "2 ok, a fan stopped")
    until(lambda: "fleet:a:fan" in aware.state.alerts)
    for other in others:
        other.kill()
    until(lambda: "2 hosts silent: b, c" in aware.briefing().text)
    assert set(aware.state.alerts) == {"fleet:a:fan", "fleet:silent"}
    nats.kill()
    until(lambda: aware.briefing().data["stale"] == ["nats"])
    agent.emit(events.ProblemCleared(key="fan"))
    nats.start()
    until(lambda: "fleet:a:fan" not in aware.state.alerts and not aware.briefing().data["stale"])
    agent.stop()
    until(lambda: line(aware.briefing(), "Hosts").startswith("0 ok, b silent"))


def test_any_service_can_publish_and_its_clock_and_duplicates_do_not_count(nats, make, until):
    aware = make(config={"nats": nats.url}, clock=None).start()
    for _ in range(2):
        nats.publish(
            {"kind": "remediation", "name": "x", "outcome": "succeeded"},
            headers={"Nats-Msg-Id": "1"},
        )
    for refused in ({"kind": "remedy_approved", "id": "fix-1"}, {"kind": "goal"}, [1]):
        nats.publish(refused)
    nats.publish({"kind": "task", "name": "backup", "status": "passed", "at": 5})
    until(lambda: aware.state.tasks)
    assert time.time() - next(iter(aware.state.tasks.values())).at < 600
    assert aware.state.remediations.succeeded == 1
    until(lambda: "were refused" in aware.briefing().text)


def test_tls_and_a_password_are_used_and_a_wrong_one_is_named(make, tmp_path, monkeypatch, until):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [program("openssl"), *request.split(), "-out", cert, "-keyout", key],
        check=True,
        capture_output=True,
    )
    server = Server(
        tmp_path / "nats",
        "--tls",
        "--tlscert",
        cert,
        "--tlskey",
        key,
        "--user",
        "u",
        "--pass",
        "hunter2",
    )
    try:
        monkeypatch.setenv("NATS_SECRET", "wrong")
        table = {"url": server.url, "ca": str(cert), "user": "u", "password_env": "NATS_SECRET"}
        aware = make(config={"nats": table}, clock=None).start()
        until(lambda: "Authorization" in (aware.status()["sources"]["nats"]["error"] or ""))
        monkeypatch.setenv("NATS_SECRET", "hunter2")
        until(lambda: aware.status()["sources"]["nats"]["state"] == "ok")
    finally:
        server.kill()


def test_a_stream_that_is_deleted_is_read_anew(nats, make, until):
    aware = make(config={"nats": nats.url}, clock=None).start()
    for text in ("first", "second"):
        nats.publish({"kind": "note", "text": text})
        until(lambda text=text: text in aware.briefing().text)
        nats.ask(lambda js, info: js.delete_stream(info.config.name))


def test_two_loops_each_hear_the_whole_fleet_and_keep_their_own_users(
    nats, make, request, until, tmp_path, line
):
    webhook, remedied = loopback.Server(), []
    request.addfinalizer(webhook.stop)

    def start(name):
        config = {"nats": nats.url, "webhook": webhook.url, "tick_seconds": 1}
        loop = make(config=config, store=tmp_path / name, extensions=[TALLY], clock=None)
        loop.remedy("fleet:a:fan")(lambda: remedied.append(name))
        return loop.start()

    def counted(loop):
        return loop.state.custom.get("tally", (0, 0))

    east, west = start("east"), start("west")
    agent = {"url": nats.url, "role": "agent"}
    a, b = (make(config={"nats": agent | {"host": host}}, clock=None).start() for host in "ab")
    east.emit(events.Note(text="parcel sent", user="dana"))
    west.emit(events.Note(text="refund paid", user="lee"))
    a.emit(events.Problem(key="fan", text="fan stopped"))
    nats.publish({"kind": "note", "text": "0"})
    for loop in (east, west):
        until(lambda loop=loop: line(loop.briefing(), "Hosts") == "1 ok, a fan stopped")
        until(lambda loop=loop: counted(loop) == (1, 0b1))
    until(lambda: sum(b'"fleet:a:fan"' in body for _, _, body in webhook.requests) == 2)
    assert len(until(lambda: remedied)) == 1

    west.stop()
    b.emit(events.Problem(key="pump", text="pump leaks"))
    nats.publish({"kind": "note", "text": "1"})
    nats.publish({"kind": "note", "text": "from the queue", "user": "dana"})
    until(lambda: "fleet:b:pump" in east.state.alerts)
    east.silence("fleet:b:*", 600)
    west = start("west")
    until(lambda: "pump leaks" in west.briefing().text)
    for loop in (east, west):
        until(lambda loop=loop: "from the queue" in loop.briefing(user="dana").text)
        assert counted(loop) == (2, 0b11)
    assert "parcel sent" in east.briefing(user="dana").text
    assert "refund paid" in west.briefing(user="lee").text
    assert "parcel sent" not in west.briefing(user="dana").text
    assert "refund paid" not in east.briefing(user="lee").text
    assert east.state.silences and not west.state.silences
