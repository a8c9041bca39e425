"""Several replicas on one database are one loop."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from ambient_awareness import Section, events
from ambient_awareness.testing import ManualClock
from tests.replicas.counting import COUNTERS, Sale, leads
from tests.rigs.postgres import contents, sql

pytestmark = pytest.mark.slow


@pytest.fixture
def replica(make, database):
    """Makes one with room for two users. The first to start is the leader."""

    def replica(**arguments):
        arguments.setdefault("extensions", COUNTERS)
        return make(store=database, config={"max_users": 2}, **arguments)

    return replica


@pytest.fixture
def pair(replica):
    return replica().start(), replica().start()


def send(aware, *given):
    for event in given:
        aware.emit(event)
    assert aware.flush(20)


@pytest.fixture
def put_away(until):
    def put_away(user, *replicas):
        send(replicas[0], *(events.Note(text="hello", user=f"other{n}") for n in range(4)))
        until(lambda: all(user not in each.state.users for each in replicas))

    return put_away


@pytest.fixture
def told(until):
    """A user's briefing. On a busy machine, the first may say that it is out of date."""

    def told(aware, user="ann"):
        return until(lambda: "out of date" not in (text := aware.briefing(user).text) and text)

    return told


@pytest.mark.parametrize("leader_stops", [False, True])
def test_a_reminder_and_a_held_note_come_once_among_replicas(
    pair, put_away, clock, line, told, until, leader_stops
):
    (leader, other), heard, due = pair, [], clock.now() + 100
    for kind in (events.CommitmentDue, events.Note):
        other.subscribe(kind, lambda event: event.user == "ann" and heard.append(event.at))
    for each in pair:
        send(each, events.Commitment(title="Dentist", starts_at=due + 600, id="d", user="ann"))
    send(other, events.Note(text="call back", at=due, user="ann"))
    put_away("ann", *pair)
    if leader_stops:
        leader.stop()
        until(lambda: leads(other))
    clock.advance(130)
    until(lambda: other.flush(20) and len(heard) >= 2)
    assert heard == [due, due]
    news = line(told(other), "Since last chat")
    assert news == "'Dentist' starts at 2026-03-05 14:11; call back"


def test_the_next_turn_anywhere_has_what_was_flushed(pair, line, told):
    for count in range(1, 13):
        send(pair[count % 2], Sale(user="ann"))
        assert line(told(pair[1 - count % 2]), "Bought") == f"{count} so far"


def test_the_next_turn_has_it_for_a_user_who_is_not_cached(pair, line, put_away, told):
    first, second = pair
    for count in range(1, 4):
        send(first, Sale(user="ann"))
        put_away("ann", first, second)
        assert line(told(second), "Bought") == f"{count} so far"


def test_news_that_a_turn_drained_is_not_told_again_elsewhere(pair, put_away, told):
    first, second = pair
    send(first, events.Note(text="parcel sent", user="ann"))
    put_away("ann", first, second)
    assert "parcel sent" in second.engage("hello", user="ann")
    send(second)
    assert "parcel sent" not in told(first)


def test_turns_of_one_user_on_two_replicas_at_once_lose_nothing(pair, line, told):
    def talk(number):
        for round in range(3):
            with pair[number].turn(f"question {number}.{round}", user="ann") as turn:
                turn.reply(f"answer {number}.{round}")
                for _ in range(20):
                    pair[number].emit(Sale(user="ann"))
        send(pair[number])

    with ThreadPoolExecutor() as pool:
        list(pool.map(talk, range(2)))
    for each in pair:
        assert line(told(each), "Bought") == line(told(each), "Sold") == "120 so far"
        said = repr(each.state.users["ann"].exchanges)
        for word in ("question", "answer"):
            assert all(f"{word} {n}.{round}" in said for n in range(2) for round in range(3))


def test_what_a_replica_with_a_slow_clock_says_later_still_counts(replica, clock, told):
    first, second = replica().start(), replica(clock=ManualClock(clock.now() - 60)).start()
    send(first, events.Fact(name="plan", text="gold", user="ann"))
    send(second, events.Fact(name="plan", text="silver", user="ann"))
    assert "silver" in told(first)


def test_a_retry_on_another_replica_counts_once(pair, replica, line, put_away, told):
    first, second = pair
    sale, note = Sale(user="ann", event_id="a"), events.Note(text="sale begun", event_id="b")
    for each in pair:
        each.emit(sale)
        each.emit(note)
    assert all(each.flush(20) for each in pair)
    put_away("ann", first, second)
    send(replica().start(), sale, note)
    text = told(first)
    assert (line(text, "Bought"), line(text, "Sold")) == ("1 so far", "1 so far")
    assert text.count("sale begun") == 1


@pytest.mark.parametrize("leader_changes", [False, True])
def test_a_history_goes_on_in_another_replica(pair, until, put_away, told, leader_changes):
    first, second = pair
    send(first, events.Note(text="old news", user="ann"), events.Fact(name="plan", text="gold"))
    with first.turn("hello", user="ann", human=False) as turn:  # So only the mark knows.
        assert "old news" in turn.context
    messages = [{"role": "user", "content": "hello"}]
    with first.inject(messages, user="ann", human=False):
        assert "old news" in repr(messages)
    put_away("ann", first, second)
    if leader_changes:
        first.stop()
        until(lambda: leads(second))
    send(second, events.Note(text="fresh news", user="ann"))
    told(second)
    later = second.turn("and now?", user="ann", since=turn.mark, human=False).context
    messages += [{"role": "assistant", "content": "hi"}, {"role": "user", "content": "and now?"}]
    with second.inject(messages, user="ann"):
        pass
    for text in (later, repr(messages[-1])):
        assert "fresh news" in text
        assert "old news" not in text
        assert "gold" not in text


@pytest.mark.parametrize("is_cached", [True, False])
def test_an_erasure_reaches_every_cache_and_table(pair, database, put_away, told, is_cached):
    first, second = pair
    send(first, events.Note(text="likes quinces", user="ann-lee"), Sale(user="ann-lee"))
    if not is_cached:
        put_away("ann-lee", first, second)
    with first.turn("any quinces?", user="ann-lee") as turn:
        assert "quinces" in turn.context
        send(first)
        if not is_cached:
            put_away("ann-lee", first, second)
        assert second.erase("ann-lee")
        turn.reply("two quinces")
    send(first)
    left = contents(database) + "".join(repr(e.state) + told(e, "ann-lee") for e in pair)
    assert "quinces" not in left
    assert "ann-lee" not in contents(database)
    send(first, Sale(user="ann-lee"))
    assert "Bought: 1 so far" in told(second, "ann-lee")


def test_sections_agree_on_all_replicas_and_on_one_that_starts_later(pair, replica, line, told):
    for number in range(12):
        pair[number % 2].emit(Sale(user=f"user{number % 3}"))
    assert all(each.flush(20) for each in pair)
    for each in (*pair, replica().start()):
        for text in (told(each, f"user{number}") for number in range(3)):
            assert (line(text, "Bought"), line(text, "Sold")) == ("4 so far", "12 so far")


def test_a_replica_that_lacks_a_section_leaves_its_values_alone(replica, line, told):
    bare, full = replica(extensions=[]).start(), replica().start()
    send(full, Sale(user="ann"))
    send(bare, events.Note(text="hello", user="ann"))
    text = told(full)
    assert (line(text, "Bought"), line(text, "Sold")) == ("1 so far", "1 so far")


@pytest.mark.parametrize("sections", [COUNTERS, COUNTERS[1:]], ids=["user kept", "user not kept"])
def test_subscribers_everywhere_hear_each_event_once_and_in_one_order(replica, until, sections):
    replicas, heard = [replica(extensions=sections).start() for _ in range(3)], ([], [], [])
    for each, codes in zip(replicas, heard, strict=True):
        each.subscribe(Sale, lambda event, codes=codes: codes.append(int(event.code)))
    for number in range(90):
        replicas[number % 3].emit(Sale(user=f"user{number % 7}", code=str(number), source="till"))
    until(lambda: all(len(codes) >= 90 for codes in heard))
    assert all(each.flush(20) for each in replicas)
    assert sorted(heard[0]) == list(range(90))
    assert heard[0] == heard[1] == heard[2]


@pytest.mark.parametrize("in_follower", [True, False])
def test_what_expires_is_gone_on_time(pair, database, clock, put_away, told, in_follower):
    first, second = pair
    send(second, events.Fact(name="code", text="4711", user="ann", ttl=100))
    send(second, events.Problem(key="card", text="card declined", user="bob", ttl=100))
    put_away("ann", first, second)
    if in_follower:
        send(second, Sale(user="ann"))
    clock.advance(99)
    send(first)
    assert "4711" in told(second)
    assert "Alerts: card declined" in told(second, "bob")
    clock.advance(1)
    send(first)
    assert "4711" not in told(second)
    assert "Alerts: card declined" not in told(second, "bob")
    assert "4711" not in sql(database, "SELECT value FROM ambient_users WHERE name = 'ann'")[0][0]


def test_a_reminder_for_a_user_in_no_cache_comes_as_in_one_process(
    pair, make, clock, put_away, told
):
    alone = make().start()
    for each in (alone, pair[1]):
        send(each, events.Commitment(title="Dentist", starts_at=clock.now() + 4000, user="ann"))
    put_away("ann", *pair)
    seen = set()
    for _ in range(14):
        clock.advance(300)
        send(pair[0])
        seen.add(text := told(alone).partition("\n")[2])
        assert told(pair[1]).partition("\n")[2] == text
    assert len(seen) > 2


def test_a_job_runs_once_in_a_quiet_period_whoever_leads(replica, clock, until):
    ran, pair = [], (replica(), replica())
    for each in pair:
        each.job("tidy", idle=120, every=30)(lambda job, each=each: ran.append(each))
        each.start()
    first, second = pair
    clock.advance(90)
    second.engage("hello", user="ann")
    send(second)
    clock.advance(90)
    assert ran == []
    clock.advance(120)
    assert ran == [first]
    first.stop()
    until(lambda: leads(second))
    clock.advance(300)
    assert ran == [first]
    second.engage("back again", user="ann")
    clock.advance(180)
    assert ran == [first, second]


def test_the_leader_mends_a_problem_that_a_follower_reports(replica, until):
    ran, pair = [], (replica(), replica())
    for each in pair:
        each.remedy("card")(lambda alert, each=each: ran.append((each, alert.user)))
        each.start()
    send(pair[1], events.Problem(key="card", text="card declined", user="ann"))
    until(lambda: ran)
    assert all(each.flush(20) for each in pair)
    assert ran == [(pair[0], "ann")]


def test_a_problem_that_came_while_nobody_led_is_mended_before_any_tick(replica, database, until):
    aware, ran = replica(), []
    aware.remedy("card")(lambda: ran.append(1))
    aware.start().stop()
    sql(database, "INSERT INTO ambient_replicas VALUES ('dead', 99, 1, now() + interval '1h')")
    sql(database, "UPDATE ambient_head SET leader = 'dead'")
    send(aware.start(), events.Problem(key="card", text="card declined", user="ann"))
    assert not ran
    sql(database, "UPDATE ambient_replicas SET seen_at = now() - interval '1m' WHERE id = 'dead'")
    until(lambda: ran)


ODD = ["a\0b", "a\ud800b", 'it\'s "so" \\', "%s %(name)s 100%", "{} {}users", "'); --", "NULL"]
ODD += ["a\1\2b", "a\1\3\2b", "{a,b}", "é" * 5000, "\U0001f600" * 3000]


def test_odd_text_is_stored_and_costs_no_other_event(pair, line, told):
    first, second = pair
    for number, text in enumerate(ODD):
        first.emit(
            events.Note(text=f"note{number}. {text}", user=text, key=text, event_id=text[:50])
        )
        first.emit(events.Fact(name=text, text=text))
        first.emit(Sale(user=text, code=text))
        first.turn(text, user=text).commit()
    send(first)
    for number, text in enumerate(ODD):
        assert re.findall(r"note(\d+)\.", told(second, text)) == [str(number)]
    assert line(told(second), "Sold") == f"{len(ODD)} so far"
    assert all(second.erase(text) for text in ODD)
    assert "note" not in told(first, ODD[0])
    assert [(each.status()["dropped"], each.status()["faults"]) for each in pair] == [(0, {})] * 2


@pytest.mark.parametrize("fault", ["no number", "\ud800"], ids=["server", "python"])
def test_an_event_that_can_never_be_stored_is_the_only_one_lost(pair, line, told, fault):
    def join(session, stored, state):
        if any(getattr(each, "code", "") == "7" for each in stored):
            session.queue("SELECT %(text)s::integer", text=fault)

    pair[0].engine.storage.shared.joiners.append(join)
    send(pair[0], *(Sale(user="ann", code=str(number)) for number in range(20)))
    assert line(told(pair[1]), "Bought") == "19 so far"
    assert pair[0].status()["dropped"] == 1


def test_a_section_that_hangs_does_not_hold_the_other_replicas(replica, hang, line, told, until):
    stuck = Section("Stuck", [Sale], 0, lambda *_: hang(), lambda *_: None, per_user=False)
    first, second = replica(extensions=[*COUNTERS, stuck]).start(), replica().start()
    first.emit(Sale(user="ann"))
    send(second, Sale(user="ann"))
    send(first)
    assert line(until(lambda: told(second)), "Bought") == "2 so far"


FORKING = """
import gc, os, sys
from ambient_awareness import Awareness, events
def make():
    return Awareness(store=sys.argv[1], config={"sources": []})
def note(aware, text):
    aware.emit(events.Note(text=text, user="ann"))
    assert aware.flush(20)
running, unstarted = make().start(), make()
for number in range(3):
    if not os.fork():
        running.briefing("nobody")
        running.stop()
        del running
        gc.collect()
        with unstarted:
            note(unstarted, f"child {number}")
        sys.exit()
assert [os.wait()[1] for _ in range(3)] == [0] * 3
note(running, "parent")
print(running.briefing("ann").text)
running.stop()
"""


def test_a_fork_leaves_the_parents_connections_alone(database, python):
    ended = python("import logging; logging.basicConfig()\n" + FORKING, database)
    assert ended.returncode == 0, ended.stderr
    assert "store" not in ended.stderr
    assert all(each in ended.stdout for each in ("child 0", "child 1", "child 2", "parent"))
