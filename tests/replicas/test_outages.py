"""While the database is away, and when it is back."""

import shutil
import signal
import time
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from ambient_awareness import events
from ambient_awareness.actors.runtime import loop, mailbox
from ambient_awareness.actors.storage.postgres import lease
from tests.programs import program
from tests.replicas.counting import COUNTERS, Sale, leads
from tests.rigs.postgres import SERVERS, Line, PgBouncer, Postgres, contents

pytestmark = pytest.mark.slow

STALE = "Possibly out of date"


@pytest.fixture(scope="module")
def own_postgres():
    program(*SERVERS)
    with Postgres() as server:
        yield server


@pytest.fixture(params=["stopped", "silent", "stopped behind pgbouncer", "silent behind pgbouncer"])
def outage(request, own_postgres):
    """`url` is of a store that is away from `begin()` to `end()`."""
    with ExitStack() as stack:
        front = wire = stack.enter_context(Line(own_postgres))
        if "pgbouncer" in request.param:
            program("pgbouncer")
            front = stack.enter_context(PgBouncer(wire))
        is_silent = "silent" in request.param
        begin, end = (
            (wire.open.clear, wire.open.set)
            if is_silent
            else (own_postgres.stop, own_postgres.start)
        )
        yield SimpleNamespace(url=front.new_store(), begin=begin, end=end)
        if own_postgres.process.poll() is not None:
            own_postgres.start()


@pytest.fixture(params=["postgres", "pgbouncer"])
def wired(request):
    """A store with two ways to it: `url` goes over `line`, and `direct` does not."""
    server = request.getfixturevalue(request.param)
    with Line(server) as line:
        url = line.new_store()
        yield SimpleNamespace(line=line, url=url, direct=server.url(url.partition("=")[2]))


@pytest.fixture
def replica(make):
    def replica(url):
        return make(store=url, config={"max_users": 2}, extensions=COUNTERS, clock=None)

    return replica


@pytest.fixture
def current(until):
    def current(aware, user="ann"):
        return until(lambda: STALE not in (text := aware.briefing(user).text) and text)

    return current


def send(aware, *given):
    for event in given:
        aware.emit(event)
    assert aware.flush(30)


def lose_the_answer_to(wired, code, *, is_committed):
    """The write that has this code gets no answer, nor does anything after it."""
    line, seen = wired.line, []

    def on_request(data):
        if code.encode() in data and not seen:
            line.answers.clear()
            seen.append(True)
            if not is_committed:
                raise OSError

    line.on_request = on_request
    return seen


def test_turns_go_on_and_nothing_is_lost(outage, replica, until, line, current):
    aware = replica(outage.url).start()
    for user in ("bob", "cy", "ann"):
        send(aware, events.Note(text=f"parcel for {user}", user=user), Sale(user=user))
    until(lambda: "bob" not in aware.state.users)
    outage.begin()
    until(lambda: STALE in aware.briefing("ann").text)
    began = time.monotonic()
    cached, uncached = (aware.engage("hello", user=user) for user in ("ann", "bob"))
    assert time.monotonic() - began < 2.5  # The driver would wait for 3 seconds, or for good.
    assert "parcel for ann" in cached
    assert line(cached, STALE).startswith("store (")
    assert "this user's data (missing for now)" in line(uncached, STALE)
    aware.emit(Sale(user="bob"))
    assert not aware.flush(0.3)
    until(lambda: aware.status()["store"]["state"] == "failed")
    assert "127.0.0.1" not in aware.briefing("ann").text

    outage.end()
    send(aware)
    assert "parcel for ann" not in current(aware)
    assert "parcel for bob" in current(aware, "bob")
    assert line(current(aware, "bob"), "Bought") == "2 so far"
    assert (aware.status()["faults"], aware.status()["dropped"]) == ({}, 0)


def test_a_host_starts_and_overwrites_nothing(outage, replica, line, current):
    with replica(outage.url) as earlier:
        send(earlier, events.Note(text="old news", user="ann"), Sale(user="ann"))
        with earlier.turn("hello", user="ann") as first:
            assert "old news" in first.context
        send(earlier, events.Note(text="parcel sent", user="ann"))
    outage.begin()
    began = time.monotonic()
    aware = replica(outage.url).start(timeout=0.1)
    assert time.monotonic() - began < 15
    aware.emit(Sale(user="ann"))
    with aware.turn("anything new?", user="ann", since=first.mark) as turn:
        assert "this user's data" in line(turn.context, STALE)
        assert "No longer applies" not in turn.context
    outage.end()
    send(aware)
    assert line(current(aware), "Bought") == line(current(aware), "Sold") == "2 so far"
    later = aware.turn("and now?", user="ann", since=turn.mark).context
    assert "parcel sent" in later
    assert "old news" not in later


def test_a_stop_returns_and_counts_what_it_loses(outage, replica, monkeypatch, line, current):
    aware = replica(outage.url).start()
    send(aware, Sale(user="ann"))
    outage.begin()
    for _ in range(5):
        aware.emit(Sale(user="ann"))
    with monkeypatch.context() as patch:
        patch.setattr(loop, "_STOP_WAIT", 0.1)
        aware.stop()
    assert aware.status()["dropped"] == 5
    assert not aware.flush()
    outage.end()
    send(aware.start(), Sale(user="ann"))
    assert line(current(aware), "Bought") == "2 so far"


def test_an_outage_that_is_over_is_no_alert(wired, replica, until, current):
    aware = replica(wired.url).start()
    wired.line.open.clear()
    wired.line.cut()
    until(lambda: aware.status()["store"]["state"] == "failed")
    aware.engine.loop.tick()
    wired.line.open.set()
    send(aware)
    assert aware.state.ticks == 1
    assert "store" not in current(aware)


def test_events_wait_within_a_bound(wired, replica, until, monkeypatch, line, current):
    monkeypatch.setattr(mailbox, "MERGE_FROM", 50)
    monkeypatch.setattr(mailbox, "CAPACITY", 50)
    aware = replica(wired.url).start()
    wired.line.open.clear()
    until(lambda: STALE in aware.briefing().text)
    for _ in range(200):
        aware.emit(Sale(user="ann"))
    wired.line.open.set()
    send(aware)
    assert line(current(aware), "Bought") == "50 so far"
    assert "150 events dropped" in current(aware)


@pytest.mark.parametrize("is_committed", [True, False])
def test_a_write_whose_answer_is_lost_counts_once(
    wired, replica, until, line, current, is_committed
):
    aware, heard = replica(wired.url).start(), []
    aware.subscribe(Sale, heard.append)
    seen = lose_the_answer_to(wired, "quince", is_committed=is_committed)
    aware.emit(Sale(user="ann", code="quince"))
    until(lambda: seen and is_committed == ("quince" in contents(wired.direct)))
    wired.line.cut()
    wired.line.answers.set()
    send(aware)
    assert line(current(aware), "Bought") == "1 so far"
    assert len(heard) == 1


@pytest.mark.parametrize("is_committed", [True, False])
def test_an_erased_user_comes_back_from_no_write_or_queue(wired, replica, until, is_committed):
    other, aware, heard = replica(wired.direct).start(), replica(wired.url).start(), []
    send(aware, Sale(user="ann"))
    aware.subscribe(events.Event, lambda event: heard.append(event.kind))
    seen = lose_the_answer_to(wired, "quince", is_committed=is_committed)
    aware.emit(events.Note(text="quince jam", user="ann"))
    until(lambda: seen and is_committed == ("quince" in contents(wired.direct)))
    aware.engage("quince pie", user="ann")
    assert other.erase("ann")
    aware.emit(events.Note(text="said since", user="ann"))
    wired.line.cut()
    wired.line.answers.set()
    send(aware)
    assert "quince" not in contents(wired.direct) + repr(aware.state)
    assert "said since" in contents(wired.direct)
    told = [kind for kind in heard if kind in ("note", "user_erased")]
    assert told == [*["note"] * is_committed, "user_erased", "note"]


def test_nor_from_the_queue_of_a_host_that_has_never_reached_the_database(wired, replica):
    other = replica(wired.direct).start()
    wired.line.open.clear()
    aware = replica(wired.url).start(timeout=0.1)
    aware.emit(events.Note(text="quince jam", user="ann"))
    assert other.erase("ann")
    wired.line.open.set()
    send(aware)
    assert "quince" not in contents(wired.direct)


def test_an_event_that_waited_gives_way_to_a_later_one_from_elsewhere(
    wired, replica, monkeypatch, current
):
    monkeypatch.setattr("ambient_awareness.actors.replica._DELAYED", 0)
    other, aware = replica(wired.direct).start(), replica(wired.url).start()
    wired.line.open.clear()
    aware.emit(events.Fact(name="plan", text="gold", user="ann"))
    send(other, events.Fact(name="plan", text="silver", user="ann"))
    wired.line.open.set()
    send(aware)
    assert "silver" in current(aware)


def test_a_leader_that_is_cut_off_gives_way(wired, replica, until, monkeypatch):
    monkeypatch.setattr(lease, "LEASE", 3.0)
    ran, pair = [], (replica(wired.url), replica(wired.direct))
    for each in pair:
        each.remedy("card")(lambda alert, each=each: ran.append(each))
        each.start()
    old, new = pair
    until(lambda: leads(old))
    wired.line.open.clear()
    old.emit(events.Problem(key="card", text="card declined"))
    until(lambda: leads(new))
    assert not leads(old)
    wired.line.open.set()
    send(old)
    until(lambda: ran)
    assert all(each.flush(20) for each in pair)
    assert ran == [new]


def test_one_that_stops_reading_in_a_write_loses_the_lock(wired, replica, until, monkeypatch):
    """The server is then not idle, but waits to send what the network has no room for."""
    monkeypatch.setattr(lease, "LEASE", 3.0)
    aware, other = replica(wired.url).start(), replica(wired.direct).start()

    def join(session, stored, state):
        if any(type(each) is Sale for each in stored) and not seen:
            session.run("SELECT 'quince', repeat('x', 1000000) FROM generate_series(1, 100)")

    seen = lose_the_answer_to(wired, "quince", is_committed=True)
    aware.engine.storage.shared.joiners.append(join)
    monkeypatch.setattr("ambient_awareness.actors.replica._WRITE_WITHIN", 3600)  # As if paused.
    aware.emit(Sale(user="ann"))
    until(lambda: seen)
    send(other, Sale(user="bob"))
    wired.line.cut()
    wired.line.answers.set()
    send(aware)


def test_a_replica_takes_up_a_database_that_was_put_back_from_a_copy(
    own_postgres, replica, line, current
):
    aware, data = replica(own_postgres.new_store()).start(), own_postgres.folder / "data"
    send(aware, Sale(user="ann"))
    own_postgres.stop()
    copy = shutil.copytree(data, data.with_name("copy"))
    for path in (copy, *copy.rglob("*")):
        shutil.chown(path, data.stat().st_uid)
    own_postgres.start()
    send(aware, Sale(user="ann"), Sale(user="ann"))
    own_postgres.stop(signal.SIGQUIT)
    data.rename(data.with_name("lost"))
    copy.rename(data)
    own_postgres.start()
    send(aware, Sale(user="ann"))
    assert line(current(aware), "Bought") == line(current(aware), "Sold") == "2 so far"


def test_events_wait_while_the_database_is_read_only(own_postgres, replica, until, line, current):
    aware = replica(own_postgres.new_store()).start()
    own_postgres.stop()
    own_postgres.command += ["-c", "default_transaction_read_only=on"]
    own_postgres.start()
    del own_postgres.command[-2:]
    aware.emit(Sale(user="ann"))
    until(lambda: "read-only" in (aware.status()["store"]["error"] or ""))
    own_postgres.stop()
    own_postgres.start()
    send(aware)
    assert line(current(aware), "Bought") == "1 so far"


def test_a_source_that_needed_the_database_has_not_failed_once_it_is_back(
    own_postgres, make, until
):
    aware = make(store=own_postgres.new_store()).start()
    send(aware, {"kind": "heartbeat", "user": "ann", "lat": 35.8989, "lon": 14.5146})
    until(lambda: aware.tick() or "location:departures" in aware.status()["sources"])
    own_postgres.stop()
    until(
        lambda: (
            aware.engine.loop.poll_now() or "source location:departures" in aware.status()["faults"]
        )
    )
    own_postgres.start()
    send(aware)
    assert "departures" not in aware.briefing("ann").text
