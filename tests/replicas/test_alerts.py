"""Replicas investigate, mend and page once, and a user who is put away keeps their timing."""

import json
import threading
from contextlib import closing

import pytest

from ambient_awareness import events
from ambient_awareness.actors.storage.database import StoreError
from ambient_awareness.actors.storage.postgres import lease
from ambient_awareness.actors.storage.postgres.address import Address
from ambient_awareness.actors.storage.postgres.database import Database
from ambient_awareness.actors.webhook.copying import copy_in, copy_out
from ambient_awareness.actors.webhook.tables import waiting_for
from tests.actors.loopback import Server
from tests.rigs.postgres import Line, contents, sql

pytestmark = pytest.mark.slow


@pytest.fixture
def hook():
    yield (server := Server())
    server.stop()


@pytest.fixture
def store(postgres):
    return postgres.new_store()


@pytest.fixture
def join(make, hook):
    """Starts a replica. The first one leads."""

    def join(store, *, investigator=None, remedy=None, **config):
        aware = make(store=store, config={"webhook": hook.url} | config)
        if investigator:
            aware.investigator(name="atlas", timeout=600)(investigator)
        if remedy:
            aware.remedy("db*", name="mend")(remedy)
        assert aware.start().flush()
        return aware

    return join


class Distant:
    """The way to the database for a replica that is to be cut off."""

    def __init__(self, wire, store, until, join):
        self._wire, self._store, self._until, self._join = wire, store, until, join

    def join(self, **arguments):
        self._aware = self._join(self._wire.url(self._store.partition("?schema=")[2]), **arguments)
        return self._aware

    def close(self):
        self.reconnect()
        self._aware.stop()

    def leader(self):
        return sql(self._store, "SELECT leader FROM ambient_head")[0][0]

    def cut_off(self):
        self._wire.open.clear()
        self._wire.cut()

    def depose(self):
        """Its lease runs out in the database, while by its own clock it still holds it."""
        old = self.leader()
        self.cut_off()
        aged = "UPDATE ambient_replicas SET seen_at = now() - interval '1 hour' WHERE id = %s"
        self._until(lambda: sql(self._store, aged, old) or self.leader() not in (old, None))

    def reconnect(self):
        self._wire.cut()
        self._wire.open.set()


@pytest.fixture
def distant(postgres, store, until, join):
    with Line(postgres) as wire:
        yield (distant := Distant(wire, store, until, join))
        distant.close()


def problem(key="db", **fields):
    return events.Problem(key=key, text=f"{key} broke", **fields)


def tick(aware, times=1):
    for _ in range(times):
        aware.tick()


def posted(hook):
    return [json.loads(body) for _, _, body in hook.requests]


def told(hook):
    return [(each.get("reason", each["kind"]), each["key"]) for each in posted(hook)]


def waiting(store):
    return sql(store, "SELECT count(*) FROM ambient_outbox")[0][0]


def test_three_replicas_escalate_at_the_third_tick_and_page_once(
    join, database, hook, clock, until
):
    replicas = [join(database) for _ in range(3)]
    replicas[2].emit(problem())
    clock.advance(89)
    assert not any(each.state.alerts["db"].escalated for each in replicas)
    assert not (waiting(database) or hook.requests)
    clock.advance(1)
    until(lambda: all(each.state.alerts["db"].escalated for each in replicas))
    clock.advance(90)
    until(lambda: not waiting(database))
    assert told(hook) == [("alert_escalated", "db")]
    assert [each.status()["faults"] for each in replicas] == [{}] * 3


@pytest.mark.parametrize("answer", ["acknowledge", "silence"])
def test_an_answer_on_a_follower_holds_the_page_back(join, store, hook, clock, until, answer):
    _, first, second = (join(store) for _ in range(3))
    first.emit(problem(user="ann"))
    assert first.flush()
    getattr(second, answer)("db", 300, user="ann")
    clock.advance(299)
    assert not (waiting(store) or hook.requests)
    clock.advance(1)
    assert until(lambda: told(hook)) == [("alert_escalated", "db")]


def test_a_page_outlasts_its_leader_and_its_problem(join, store, distant, hook, until):
    hook.next = ["hang"]
    leader, follower = distant.join(), join(store)
    for key in ("db", "mail"):
        follower.emit(problem(key, user=key))
    assert follower.flush()
    tick(leader, 3)
    until(lambda: hook.requests)
    distant.cut_off()
    for key in ("db", "mail"):
        follower.emit(events.ProblemCleared(key=key, user=key))
    assert follower.flush()
    distant.depose()
    until(lambda: not waiting(store))
    in_flight, again, other = posted(hook)
    assert in_flight == again
    assert (again["key"], other["key"]) == ("db", "mail") and other["id"] != again["id"]


def test_a_deposed_leader_begins_no_send(join, store, distant, hook, until, clock):
    hook.status = 503
    leader, follower = distant.join(), join(store)
    leader.emit(problem())
    tick(leader, 3)
    until(lambda: "webhook" in leader.status()["faults"])
    distant.depose()
    until(lambda: "webhook" in follower.status()["faults"])
    distant.reconnect()
    hook.status = 200
    clock.advance(5)  # Both are due to try again.
    until(lambda: not waiting(store))
    leader.stop()
    assert len(hook.requests) == 3


def test_a_new_leader_goes_on_with_an_incident(join, database, hook, clock, until):
    config = {"webhook": {"url": hook.url, "repeat": 300}}
    leader, follower = join(database, **config), join(database, **config)
    follower.emit(problem(severity="critical"))
    clock.advance(90)
    until(lambda: hook.requests and not waiting(database))
    leader.stop()
    until(lambda: sql(database, "SELECT leader FROM ambient_head") != [(None,)])
    clock.advance(300)
    follower.emit(events.ProblemCleared(key="db"))
    clock.advance(330)
    until(lambda: not waiting(database))
    assert told(hook) == [(each, "db") for each in ("alert_escalated", "reminder", "cleared")]


@pytest.mark.parametrize("still_configured", [True, False])
def test_an_erasure_anywhere_takes_what_waits(join, database, hook, until, clock, still_configured):
    hook.status = 503
    leader = join(database)
    leader.emit(problem("quokka", user="ann"))
    leader.emit(problem())
    tick(leader, 3)
    until(lambda: "webhook" in leader.status()["faults"])
    assert waiting(database) == 2
    if not still_configured:
        leader.stop()
    assert join(database, webhook=None).erase("ann")
    assert waiting(database) == 1 and "quokka" not in contents(database)
    hook.requests.clear()
    hook.status = 200
    if not still_configured:
        join(database, investigator=lambda _: None)
    clock.advance(5)
    until(lambda: not waiting(database))
    assert told(hook) == [("alert_escalated", "db")]


def test_a_flap_does_not_bring_an_erased_user_back(join, store, hook, clock, until):
    leader, follower = join(store), join(store)
    for _ in range(3):
        leader.emit(events.ProblemCleared(key="quokka", user="ann"))
        clock.advance(1)
        leader.emit(problem("quokka", user="ann"))
        assert leader.flush()
    assert follower.erase("ann")
    follower.emit(events.Note(text="hello again", user="ann"))
    clock.advance(60)
    assert "quokka" not in contents(store) and not hook.requests


def test_a_damaged_row_costs_only_itself(join, store, hook, until):
    aware = join(store)
    sql(store, "INSERT INTO ambient_outbox (id, value) VALUES ('x', '{')")
    sql(store, "INSERT INTO ambient_incidents VALUES (NULL, '[1]', false)")
    aware.emit(problem())
    tick(aware, 3)
    until(lambda: hook.requests and not waiting(store))
    assert "cannot be read" in aware.status()["faults"]["webhook messages"]


def test_the_outbox_is_bounded(join, store, hook):
    hook.status = 503
    aware = join(store)
    for number in range(110):
        aware.emit(problem(user=f"user {number}"))
    tick(aware, 3)
    assert waiting(store) == 100
    assert aware.status()["faults"]["webhook messages"] == "10 not delivered"


def test_work_is_done_once_wherever_the_problem_was_emitted(join, database, clock, until):
    looks, mends = [], []
    replicas = [
        join(
            database,
            investigator=lambda each: looks.append(each.alert.key) or "look at it",
            remedy=lambda alert: mends.append(alert.key),
        )
        for _ in range(3)
    ]
    for number, aware in enumerate(replicas):
        aware.emit(problem(f"db{number}", user="ann"))
        aware.emit(problem(f"web{number}"))
        aware.emit(problem("db"))
    until(lambda: len(looks) >= 3 and len(mends) >= 4)
    clock.advance(60)
    assert sorted(looks) == ["web0", "web1", "web2"]
    assert sorted(mends) == ["db", "db0", "db1", "db2"]


def test_an_approval_on_a_follower_runs_the_remedy_once(make, store, until, clock):
    mends, replicas = [], [make(store=store) for _ in range(2)]
    for aware in replicas:
        aware.remedy("db", auto=False, name="mend")(lambda: mends.append(1))
        aware.start()
    replicas[1].emit(problem())
    until(lambda: all("db" in each.state.fixes for each in replicas))
    replicas[1].approve("fix-1")
    until(lambda: mends)
    clock.advance(60)
    assert mends == [1]


@pytest.mark.parametrize("end", ["stop", "deposed"])
def test_a_new_leader_investigates_again(join, store, distant, until, end):
    first, second, go_on = [], [], threading.Event()

    def old(each):
        first.append(each)
        each.cancelled.wait()
        raise RuntimeError("called off")

    def new(each):
        second.append(each)
        return go_on.wait(20) and "restart it"

    leader, follower = distant.join(investigator=old), join(store, investigator=new)
    follower.emit(problem())
    until(lambda: first)
    if end == "deposed":
        distant.depose()
        until(lambda: second)
        distant.reconnect()
        until(lambda: first[0].cancelled)
    leader.stop()
    until(lambda: second)
    assert follower.flush() and follower.state.alerts["db"].deadline
    go_on.set()
    until(lambda: follower.state.alerts["db"].recommendation == "restart it")
    assert (len(first), len(second)) == (1, 1)


def test_a_deposed_leaders_failure_does_not_end_the_new_investigation(join, store, distant, until):
    threads, fail = [], threading.Event()

    def old(each):
        threads.append(threading.current_thread())
        fail.wait(20)
        raise RuntimeError("the network is down")

    leader = distant.join(investigator=old)
    follower = join(store, investigator=lambda each: threads.append(None) or each.cancelled.wait())
    follower.emit(problem())
    until(lambda: threads)
    distant.depose()
    until(lambda: len(threads) == 2)
    fail.set()
    threads[0].join()
    distant.reconnect()
    until(leader.flush)
    assert follower.flush() and follower.state.alerts["db"].deadline


def test_a_remedy_that_was_cut_short_fails_and_is_not_run_again_for_that_attempt(
    join, store, distant, until, clock, hang
):
    mends = []
    leader = distant.join(remedy=lambda: mends.append("old") or hang())
    follower = join(store, remedy=lambda: mends.append("new"))
    follower.emit(problem())
    until(lambda: mends)
    distant.depose()
    distant.reconnect()
    until(leader.flush)
    clock.advance(299)
    assert (mends, follower.state.remediations.failed) == (["old"], 1)
    clock.advance(1)
    until(lambda: len(mends) == 2)
    assert (mends, follower.state.fixes["db"].id) == (["old", "new"], "fix-2")


def test_no_work_starts_once_the_lease_has_gone(join, store, until, clock, monkeypatch):
    looks, mends = [], []
    aware = join(store, investigator=looks.append, remedy=mends.append)
    with monkeypatch.context() as patch:
        patch.setattr(lease, "LEASE", 0)  # It has run out by the end of each write.
        aware.emit(problem("db"))
        aware.emit(problem("web"))
        assert aware.flush()
        assert aware.state.fixes["db"].stage == "running" and aware.state.alerts["web"].deadline
        assert not (looks or mends)
    until(lambda: aware.tick() or looks)  # Nobody else took over, so it is still owed.
    clock.advance(90)
    assert (mends, aware.state.remediations.failed) == ([], 1)


class Ann:
    """A user whose problem stands, in a cache that has room for one."""

    def __init__(self, aware, clock, until):
        self.aware, self._clock, self._until = aware, clock, until

    def emit(self, event):
        self.aware.emit(event)
        assert self.aware.flush()

    def wait(self, seconds):
        """Another keeps coming, so she is put away whenever she may be."""
        for _ in range(seconds // 30):
            self.is_away()
            self._clock.advance(30)

    def is_away(self):
        self.emit(events.Note(text="hello", user="bob"))
        assert self.aware.flush()  # Only one who has been saved is put away.
        return "ann" not in self.aware.state.users

    def put_away(self):
        self.wait(420)
        self._until(self.is_away)


@pytest.fixture(params=["folder", "postgres"])
def either_store(request, tmp_path):
    return tmp_path if request.param == "folder" else request.getfixturevalue("store")


@pytest.fixture
def ann(join, either_store, clock, until):
    return Ann(join(either_store, max_users=1), clock, until)


def test_a_private_problem_escalates_on_time_and_is_not_paged_again(ann, hook, clock, until):
    ann.emit(problem(user="ann"))
    began = clock.now()
    ann.wait(90)
    ann.put_away()
    ann.wait(600)
    ann.emit(problem(user="ann"))
    ann.emit(problem("last", user="ann"))
    ann.wait(90)
    until(lambda: ("alert_escalated", "last") in told(hook))
    assert [(each["key"], each["at"] - began) for each in posted(hook)] == [
        ("db", 90),
        ("last", 1200),
    ]


@pytest.mark.parametrize("end", ["cleared", "expired"])
def test_being_put_away_is_no_end_and_the_real_one_is_told(ann, hook, clock, until, end):
    ann.emit(problem(user="ann", severity="critical", ttl=1005 if end == "expired" else None))
    ann.wait(90)
    ann.aware.acknowledge("db", user="ann")
    ann.put_away()
    ann.wait(480)
    if end == "cleared":
        ann.emit(events.ProblemCleared(key="db", user="ann"))
    next_tick = clock.now() + 30
    ann.wait(330)
    until(lambda: len(hook.requests) >= 2)
    assert told(hook) == [("alert_escalated", "db"), (end, "db")]
    assert posted(hook)[1]["at"] == next_tick
    ann.put_away()


def test_a_message_is_not_given_up_while_its_user_is_put_away(
    join, either_store, hook, clock, until
):
    hook.status = 404
    aware = join(either_store, max_users=1, tick_seconds=600)
    ann = Ann(aware, clock, until)
    ann.emit(problem(user="ann"))
    until(lambda: clock.advance(600) or (ann.is_away() and len(hook.requests) > 15))
    assert "webhook messages" not in aware.status()["faults"]
    ann.emit(events.ProblemCleared(key="db", user="ann"))
    until(lambda: clock.advance(600) or "webhook messages" in aware.status()["faults"])


def test_a_silence_and_a_pain_end_on_time(ann):
    ann.aware.silence("db", 900, user="ann")
    ann.emit(events.Pain(service="web", user="ann"))
    for field, seconds in (("pains", 570), ("silences", 270)):
        ann.wait(seconds)
        assert ann.is_away()
        ann.emit(events.Note(text="hello", user="ann"))
        assert getattr(ann.aware.state, field).of("ann")
        ann.wait(30)
        ann.emit(events.Note(text="hello", user="ann"))
        assert not getattr(ann.aware.state, field).of("ann")


def test_late_advice_lapses_on_time(ann):
    raised = []
    ann.aware.subscribe(events.AlertRaised, raised.append)
    ann.emit(problem(user="ann"))
    ann.wait(720)
    ann.emit(events.InvestigationFinished(key="db", user="ann", recommendation="mend it"))
    ann.wait(600)
    assert ann.aware.flush()
    assert raised[1].at - raised[0].at == 1320


def test_an_investigation_that_the_hourly_limit_holds_back_is_not_forgotten(
    join, either_store, clock, until
):
    looks = []
    aware = join(either_store, max_users=1, tick_seconds=300, investigator=looks.append)
    for number in range(15):
        aware.emit(problem(f"web{number}"))
    until(lambda: len(looks) == 15 and not aware.state.investigation_deadlines)
    aware.emit(problem(user="ann"))
    for _ in range(12):
        assert not Ann(aware, clock, until).is_away()
        clock.advance(300)
    until(lambda: looks[-1].alert.user == "ann")


def in_transaction(store, move):
    with closing(Database(Address.of(store))) as database:
        database.connect()
        with database.session(20) as session:
            session.run("BEGIN")
            result = move(session)
            session.run("COMMIT")
    return result


def test_one_that_the_database_does_not_name_can_neither_take_nor_remove_a_message(
    join, store, hook
):
    hook.status = 503
    aware = join(store)
    aware.emit(problem())
    tick(aware, 3)
    ids = [id for (id,) in sql(store, "SELECT id FROM ambient_outbox")]
    assert in_transaction(store, lambda session: waiting_for(session, "deposed", [])) == []
    in_transaction(store, lambda session: waiting_for(session, "deposed", ids))
    assert waiting(store) == 1


def test_the_outbox_is_copied_in_and_out_whole(join, database, hook, tmp_path):
    hook.status = 503
    with join(tmp_path / "from") as aware:
        aware.emit(problem(user="ann"))
        aware.emit(problem("web", severity="critical"))
        tick(aware, 3)
    before = (tmp_path / "from" / "webhook.json").read_bytes()
    join(database, webhook=None).stop()
    in_transaction(database, lambda session: copy_in(tmp_path / "from", session))
    in_transaction(database, lambda session: copy_out(session, tmp_path))
    assert (tmp_path / "from" / "webhook.json").read_bytes() == before
    assert (tmp_path / "webhook.json").read_bytes() == before
    assert join(database, webhook=None).erase("ann")
    assert waiting(database) == 1


def test_what_0_2_0_has_paged_is_not_paged_again_after_a_copy(join, store, hook, tmp_path, until):
    with join(store, webhook=None) as aware:  # It kept no incidents either.
        aware.emit(problem())
        aware.emit(problem(user="ann"))
        tick(aware, 3)
    in_transaction(store, lambda session: copy_in(tmp_path, session))
    aware = join(store)
    aware.emit(problem("last", user="bob"))
    tick(aware, 3)
    until(lambda: hook.requests and not waiting(store))
    assert told(hook) == [("alert_escalated", "last")]


def test_an_outbox_that_cannot_be_read_is_not_copied(join, store, tmp_path):
    join(store).stop()
    (tmp_path / "webhook.json").write_text("{")
    with pytest.raises(StoreError, match=r"webhook\.json cannot be read"):
        in_transaction(store, lambda session: copy_in(tmp_path, session))
