"""Several loops follow one fleet, on one manual clock, and each attempt is made by one of them."""

import json
import time

import pytest
from nats.js.api import StreamConfig

from ambient_awareness import events
from ambient_awareness.events.alerts import ClaimAnswered
from ambient_awareness.testing import ManualClock
from tests.actors.fleet.test_limits import USERS

pytestmark = pytest.mark.slow

DOWN = {"kind": "problem", "key": "db", "text": "db is down"}
HOST = {"kind": "host_summary", "host": "a", "every": 9999, "problems": [{"key": "x", "text": "x"}]}


@pytest.fixture
def clock():
    """Near the server's, which dates a backlog."""
    return ManualClock(time.time() + 30)


class Loops:
    def __init__(self, make, until, clock):
        self._make, self._until, self._clock = make, until, clock
        self.runs, self.answers, self.running = [], [], []

    def start(self, table, store=None, pattern="*", **remedy):
        loop = self._make(config={"nats": table, "tick_seconds": 9999}, store=store)
        loop.remedy(pattern, name="mend", **remedy)(lambda: self.runs.append(loop))
        loop.subscribe(ClaimAnswered, lambda answer: self.answers.append(answer.outcome))
        self.running.append(loop.start(0))
        return loop

    def stop(self, loop):
        self.running.remove(loop)
        loop.stop()

    def heard(self, *outcomes):
        """The answers since the last call, and the end of the attempts that they began."""
        self._until(lambda: len(self.answers) >= len(outcomes))
        self._until(lambda: all(fix.stage != "running" for fix in self._fixes()))
        assert sorted(self.answers) == sorted(outcomes)
        self.answers.clear()

    def after(self, seconds, *outcomes):
        self._clock.advance(seconds)
        for loop in self.running:
            loop.emit(events.Tick())
            assert loop.flush(20)
        self._until(lambda: all(fix.claim != "asked" for fix in self._fixes()))
        assert all(loop.flush(20) for loop in self.running)
        self.heard(*outcomes)

    def _fixes(self):
        return [fix for loop in self.running for fix in loop.state.fixes.values()]


@pytest.fixture
def loops(make, until, clock):
    return Loops(make, until, clock)


@pytest.mark.parametrize(
    "trouble",
    [
        HOST,
        DOWN,
        DOWN | {"user": "dana"},
        {"kind": "service_health", "name": "db", "status": "critical"},
        {"kind": "backend_health", "name": "llm", "ok": False},
        {"kind": "pain", "service": "db"},
    ],
    ids=lambda trouble: trouble["kind"],
)
def test_one_of_three_loops_runs_it_and_the_others_say_so(nats, loops, trouble):
    started = [loops.start(nats.url) for _ in range(3)]
    nats.publish(trouble)
    loops.heard("won", "lost", "lost")
    assert len(loops.runs) == 1
    for loop in started:
        text = loop.briefing(user="dana").text
        assert ("mend was not run here" in text) == (loop not in loops.runs)
        assert "refused" not in text and "_claim" not in text


def test_only_the_loop_that_ran_it_tells_of_its_success(nats, loops, until):
    started = [loops.start(nats.url) for _ in range(2)]
    nats.publish(DOWN)
    loops.heard("won", "lost")
    nats.publish({"kind": "problem_cleared", "key": "db"})
    until(lambda: not any(loop.state.alerts for loop in started))
    for loop in started:
        done = loop.state.remediations
        assert (done.succeeded, done.failed) == (loop in loops.runs, 0)


@pytest.mark.parametrize(
    ("trouble", "cure"),
    [
        (DOWN, {"kind": "problem_cleared", "key": "db"}),
        (DOWN | {"user": "dana"}, {"kind": "problem_cleared", "key": "db", "user": "dana"}),
        ({"kind": "service_health", "name": "db", "status": "critical"}, {"status": "healthy"}),
        ({"kind": "backend_health", "name": "llm", "ok": False}, {"ok": True}),
    ],
)
def test_a_cure_that_the_winner_is_told_of_reaches_every_loop(nats, loops, until, trouble, cure):
    started = [loops.start(nats.url) for _ in range(3)]
    nats.publish(trouble)
    loops.heard("won", "lost", "lost")
    loops.runs[0].emit(cure if "kind" in cure else trouble | cure)
    until(lambda: not any(loop.state.alerts for loop in started))
    loops.after(300)
    assert len(loops.runs) == 1


@pytest.mark.parametrize("clock", [ManualClock(time.time())])  # A backlog must not predate DOWN.
def test_a_cure_waits_while_nats_is_away(nats, loops, until):
    started = [loops.start(nats.url, pattern="db") for _ in range(2)]
    nats.publish(DOWN)
    loops.heard("won", "lost")
    nats.kill()
    loops.runs[0].emit(events.ProblemCleared(key="db"))
    until(lambda: "remedy cures" in loops.runs[0].status()["faults"])
    nats.start()
    loops.after(1)
    until(lambda: not any("db" in loop.state.alerts for loop in started))
    until(lambda: "remedy cures" not in loops.runs[0].status()["faults"])


def test_a_cure_of_a_loops_own_problem_stays_there(nats, loops, until):
    east, west = (loops.start(nats.url) for _ in range(2))
    for loop in (east, west):
        loop.emit(DOWN)
    until(lambda: len(loops.runs) == 2)
    east.emit(events.ProblemCleared(key="db"))
    until(lambda: east.state.remediations.succeeded)
    loops.stop(east)
    assert nats.ask(lambda jetstream, _: jetstream.stream_info("AMBIENT")).state.messages == 0


def test_a_rule_that_fires_on_a_published_reading_is_the_fleets(nats, loops, until):
    started = [loops.start(nats.url, pattern="disk:*") for _ in range(3)]
    nats.publish({"kind": "system_load", "cpu": 1, "ram": 1, "disks": {"/data": 99}})
    until(lambda: all(loop.state.load for loop in started))
    loops.after(1)
    loops.after(1, "won", "lost", "lost")
    assert len(loops.runs) == 1


@pytest.mark.parametrize(("source", "is_fleets"), [("nats:0:1", True), (None, False)])
def test_a_forecast_is_the_fleets_if_its_readings_are(make, clock, source, is_fleets):
    loop = make(config={"tick_seconds": 9999}).start(0)
    for minute in range(30):
        clock.advance(60)
        loop.emit(events.SystemLoad(cpu=1, ram=1, disks={"/d": 55 + minute}, source=source))
        loop.emit(events.Tick())
        assert loop.flush(20)
    assert loop.state.alerts["forecast:disk:/d"].from_fleet == is_fleets


def test_a_crash_loop_of_published_reports_is_the_fleets(nats, loops):
    for _ in range(2):
        loops.start(nats.url, pattern="crashloop:*")
    for ok in (False, True, False, True, False):
        nats.publish({"kind": "backend_health", "name": "llm", "ok": ok})
    loops.heard("won", "lost")
    assert len(loops.runs) == 1


def test_cooldown_and_attempts_hold_for_all_and_outlast_the_winner(nats, loops):
    for _ in range(3):
        loops.start(nats.url, attempts=2)
    nats.publish(DOWN)
    loops.heard("won", "lost", "lost")
    loops.stop(loops.runs[0])
    loops.after(299)
    loops.after(1, "won", "lost")
    loops.after(300)
    assert loops.runs[1].state.remediations.escalated == 1
    loops.start(nats.url, attempts=2)
    loops.heard("lost")
    loops.after(7200)
    assert len(loops.runs) == 2


def test_with_no_cooldown_only_the_winner_knows_when_its_attempt_is_over(nats, loops):
    for _ in range(2):
        loops.start(nats.url, cooldown=0)
    nats.publish(DOWN)
    loops.heard("won", "lost")
    loops.after(120, "won")
    loops.after(60, "lost")
    assert loops.runs == [loops.runs[0]] * 2


def test_a_restarted_loop_still_claims(nats, loops, tmp_path):
    first = loops.start(nats.url, tmp_path / "store")
    nats.publish(DOWN)
    loops.heard("won")
    loops.stop(first)
    loops.after(300)
    loops.start(nats.url)
    loops.heard("won")
    loops.start(nats.url, tmp_path / "store")
    loops.after(0, "lost")
    assert len(loops.runs) == 2


def test_a_late_loop_does_not_run_it_for_a_problem_that_is_over(serve, loops, until):
    server = serve("jetstream { limits { max_request_batch: 1 } }")
    for fields in (DOWN, *[HOST | {"problems": []}] * 30, {"kind": "problem_cleared", "key": "db"}):
        server.publish(fields)
    late = loops.start(server.url)
    loops.heard("void")
    assert not loops.runs and not late.state.alerts and not late.state.remediations.succeeded


def test_pain_that_an_attempt_has_met_sets_off_no_other(nats, loops):
    loops.start(nats.url)
    nats.publish({"kind": "pain", "service": "db"})
    loops.heard("won")
    loops.after(400)
    loops.start(nats.url)
    loops.heard("lost")
    loops.after(10)
    nats.publish({"kind": "pain", "service": "db"})
    loops.heard("won", "lost")


def test_approving_in_both_loops_makes_one_attempt(nats, loops, until):
    east, west = (loops.start(nats.url, auto=False) for _ in range(2))
    nats.publish(DOWN)
    for loop, outcome in ((west, "won"), (east, "lost")):
        until(lambda loop=loop: "needs approval (id fix-1)" in loop.briefing().text)
        loop.approve("fix-1")
        loops.heard(outcome)
    loops.after(300)
    assert loops.runs == [west]
    assert "needs approval (id fix-2)" in east.briefing().text


def test_an_investigator_waits_for_the_attempt_in_every_loop(nats, loops, until):
    for _ in range(2):
        loops.start(nats.url).investigator(match="db")(lambda investigation: None)
    nats.publish(DOWN)
    loops.heard("won", "lost")
    assert not any(loop.state.investigation_starts for loop in loops.running)
    loops.after(180)
    assert all(loop.state.investigation_starts for loop in loops.running)


def test_each_loop_mends_its_own_problem_without_nats(nats, loops, until):
    nats.kill()
    for _ in range(2):
        loops.start(nats.url).emit(DOWN)
    until(lambda: len(loops.runs) == 2)
    nats.start()


def test_it_waits_while_nats_is_away(nats, loops):
    loop = loops.start(nats.url, pattern="db")
    nats.publish(DOWN)
    loops.heard("won")
    nats.kill()
    for _ in range(3):
        loops.after(300, "void")
    assert "cannot use NATS" in loop.status()["faults"]["remedy claims"]
    assert len(loops.runs) == 1 and loop.state.alerts["db"].escalated
    nats.start()
    loops.after(5, "won")
    assert len(loops.runs) == 2 and "remedy claims" not in loop.status()["faults"]


@pytest.mark.parametrize("subject", ["ambient.>", "$JS.API.STREAM.MSG.GET.>"])
def test_a_claim_that_is_not_permitted_is_named(serve, loops, subject):
    server = serve(USERS.format(f'publish: {{deny: "{subject}"}}'))
    loop = loops.start({"url": server.url, "user": "u", "password_env": "NATS_SECRET"})
    server.publish(DOWN)
    loops.heard("void")
    assert "permissions violation" in loop.status()["faults"]["remedy claims"]
    assert not loops.runs


@pytest.mark.parametrize("is_copy", [False, True])
def test_an_operators_own_stream_takes_claims(nats, loops, until, is_copy):
    async def replace(jetstream, _):
        await jetstream.delete_stream("AMBIENT")
        hosts = ["ambient.>"] if is_copy else ["ambient.events", "ambient.hosts.*.summary"]
        subjects = [*hosts, "other.>"]
        name = "ORIGIN" if is_copy else "AMBIENT"
        await jetstream.add_stream(StreamConfig(name=name, subjects=subjects))
        if is_copy:
            sources = [{"name": "ORIGIN", "filter_subject": "ambient.>"}]
            wanted = json.dumps({"name": "AMBIENT", "sources": sources}).encode()
            await jetstream._nc.request("$JS.API.STREAM.CREATE.AMBIENT", wanted, timeout=20)
        await jetstream.publish("other.thing", b"")

    nats.ask(replace)
    for _ in range(2):
        loops.start(nats.url)
    nats.publish(DOWN)
    nats.ask(lambda jetstream, _: jetstream.publish("other.thing", b""))
    loops.heard("won", "lost")
    loops.after(300, "won", "lost")
    nats.publish({"kind": "goal", "name": "later"})
    until(lambda: all(loop.state.goals for loop in loops.running))


def test_a_claim_that_the_stream_has_lost_holds_up_no_other(nats, loops):
    loops.start(nats.url)
    nats.publish(DOWN)
    loops.heard("won")
    nats.ask(lambda jetstream, _: jetstream.purge_stream("AMBIENT"))
    loops.after(300, "won")
