"""What every store promises. Each test runs on a folder, on PostgreSQL and behind PgBouncer."""

import random
from pathlib import Path

import pytest

from ambient_awareness import Section, events
from ambient_awareness.actors.storage.postgres import writing
from tests.rigs.postgres import contents

pytestmark = pytest.mark.slow

CACHE = 2
DAY = 86400
DATED = ["commitment_due", "note"]


@pytest.fixture
def start(make, any_store):
    def start(config=None, **more):
        config = {"max_users": CACHE, "jobs": [], "tick_seconds": 60} | (config or {})
        return make(store=any_store, config=config, **more).start()

    return start


@pytest.fixture
def across_a_restart(start):
    def runs(aware):
        yield aware
        aware.stop()
        yield start()

    return runs


@pytest.fixture
def crowd_out(until):
    """Others speak until this user is no longer in memory."""

    def crowd_out(aware, user="ann"):
        for number in range(CACHE):
            aware.emit(events.UserMessage(user=f"other {number}", text="Hello"))
        until(lambda: aware.flush() and user not in aware.state.users)

    return crowd_out


def stored(store):
    if isinstance(store, Path):
        files = [each for each in store.rglob("*") if each.is_file()]
        return b"".join(bytes(each) + each.read_bytes() for each in files).decode("latin-1")
    return contents(store)


def test_nobody_is_forgotten_beyond_max_users_or_by_a_restart(start, across_a_restart, line, until):
    aware = start()
    for number in range(40):
        aware.emit(events.Fact(name="Plan", text=f"plan {number}", user=f"user {number}"))
    until(lambda: aware.flush() and len(aware.state.users) <= CACHE)
    for each in across_a_restart(aware):
        facts = [line(each.briefing(f"user {n}").text, "Facts") for n in range(40)]
        assert facts == [f"Plan: plan {n}" for n in range(40)]
        assert each.status()["users_lost"] == 0


def test_an_event_adds_to_what_a_user_had_when_they_were_put_away(start, crowd_out, line):
    aware = start()
    aware.emit(events.Note(text="first", user="ann"))
    crowd_out(aware)
    aware.emit(events.Note(text="second", user="ann"))
    assert aware.flush()
    assert line(aware.briefing("ann").text, "Since last chat") == "second; first"


def test_a_turn_of_a_user_who_is_put_away_drains_once(start, crowd_out, line):
    aware = start()
    aware.emit(events.Note(text="shipped", user="ann"))
    crowd_out(aware)
    aware.emit(events.Note(text="for all"))
    assert aware.flush()
    assert line(aware.engage("Hello", user="ann"), "Since last chat") == "for all; shipped"
    assert "shipped" not in aware.engage("Again", user="ann")
    crowd_out(aware)
    text = aware.briefing("ann").text
    assert "shipped" not in text and "for all" not in text and "Again" in line(text, "Recent")


def test_a_history_goes_on_after_its_user_was_put_away(start, crowd_out):
    aware, messages = start(), [{"role": "user", "content": "Hello"}]
    aware.emit(events.Fact(name="Plan", text="gold", user="ann"))
    assert aware.flush()
    with aware.inject(messages, user="ann"):
        messages.append({"role": "assistant", "content": "Hello"})
    aware.emit(events.Note(text="shipped", user="ann"))
    crowd_out(aware)
    messages.append({"role": "user", "content": "And now?"})
    with aware.inject(messages, user="ann"):
        assert "gold" in str(messages[0])
        assert "shipped" in str(messages[-1]) and "gold" not in str(messages[-1])


def test_what_a_user_has_expires_on_time_while_they_are_put_away(start, crowd_out, clock):
    aware = start()
    aware.emit(events.Fact(name="Code", text="quince", user="ann", ttl=90))
    crowd_out(aware)
    clock.advance(89)
    assert "quince" in aware.briefing("ann").text
    clock.advance(2)
    assert "quince" not in aware.briefing("ann").text


@pytest.mark.parametrize("restarts", [False, True])
def test_a_user_is_told_the_same_as_one_who_was_never_put_away(
    start, make, crowd_out, clock, restarts
):
    """Reminders, stalls, expiries and alerts, each at its time."""
    aware, plain = start(), make(config={"jobs": [], "tick_seconds": 60}).start()
    for each in (aware, plain):
        each.emit(events.Commitment(title="Dentist", starts_at=clock.now() + 2400, user="ann"))
        each.emit(events.Task(name="export", status="running", stall_after=600, user="ann"))
        each.emit(events.Goal(name="Move", user="ann", ttl=1200))
    if restarts:
        crowd_out(aware)
        aware.stop()
        aware = start()
    told = set()
    for _ in range(12):
        clock.advance(240)
        for each in (aware, plain):
            for number in range(CACHE):
                each.emit(events.UserMessage(user=f"other {number}", text="Hello"))
            assert each.flush()
        ours, theirs = (e.briefing("ann", profile="customer").text for e in (aware, plain))
        assert ours == theirs
        told.add(ours.partition("\n")[2])
    assert len(told) > 3


def plan(aware, at):
    """For Ann, a commitment and a note that are both due at that time."""
    aware.emit(events.Commitment(title="Dentist", starts_at=at + 600, id="d", user="ann"))
    aware.emit(events.Note(text="water the plants", at=at, user="ann"))


def listen(aware, heard):
    aware.subscribe(events.Event, lambda event: event.kind in DATED and heard.append(event.kind))
    return aware


@pytest.mark.parametrize("restarts_after", [None, 10, 190])
def test_what_is_dated_comes_once_and_on_time_to_a_user_who_is_put_away(
    start, crowd_out, clock, line, restarts_after
):
    heard, due = [], clock.now() + 207
    plan(aware := listen(start(), heard), due)
    crowd_out(aware)
    if restarts_after:
        clock.advance(restarts_after)
        aware.stop()
        aware = listen(start(), heard)
    clock.advance(due - 1 - clock.now())
    assert aware.flush() and heard == []
    clock.advance(1)
    assert aware.flush() and heard == DATED
    aware.stop()
    aware = listen(start(), heard)
    aware.emit(events.Commitment(title="Dentist", starts_at=due + 600, id="d", user="ann"))
    clock.advance(120)
    assert aware.flush() and heard == DATED
    news = line(aware.engage("Hello", user="ann"), "Since last chat")
    assert news == "'Dentist' starts at 2026-03-05 14:13; water the plants"
    clock.suspend(600)
    assert "Dentist" not in aware.briefing("ann").text


def test_what_fell_due_while_nothing_ran_is_told_after_the_restart(start, crowd_out, clock, line):
    plan(aware := start(), clock.now() + 1000)
    crowd_out(aware)
    aware.stop()
    clock.advance(DAY)
    aware = start()
    assert aware.flush()
    assert line(aware.briefing("ann").text, "Since last chat") == (
        "'Dentist' is past: it started at 2026-03-05 14:26, and the user was not reminded here; "
        "water the plants"
    )


def test_an_erasure_takes_what_was_yet_to_come(start, crowd_out, clock, any_store):
    heard = []
    plan(aware := listen(start(), heard), clock.now() + 200)
    crowd_out(aware)
    assert aware.erase("ann")
    clock.advance(240)
    assert aware.flush() and heard == [] and "plants" not in stored(any_store)


@pytest.mark.parametrize("is_due", [False, True])
def test_a_restart_ages_the_samples_of_a_user_who_is_put_away(start, crowd_out, clock, is_due):
    aware = start()
    aware.emit(events.AgentActivity(agent="scout", activity="reading", user="ann"))
    aware.emit(events.InnerLife(focus="jam", user="ann"))
    aware.emit(events.Fact(name="Code", text="1", user="ann", ttl=100 if is_due else None))
    crowd_out(aware)
    aware.stop()
    clock.advance(200)
    aware = start({"tick_seconds": 600, "stale_seconds": 1200})
    text = aware.briefing("ann").text
    assert "scout" not in text and "jam" in text and "out of date: inner" in text
    aware.emit(events.Note(text="hello", user="ann"))
    crowd_out(aware)
    clock.advance(4200)
    assert aware.flush() and "jam" not in aware.briefing("ann").text
    aware.stop()
    assert "jam" not in start().briefing("ann").text


def test_a_new_start_of_one_instance_keeps_the_samples_of_all_alike(start, crowd_out):
    aware = start()
    aware.emit(events.InnerLife(focus="jam", user="ann"))
    crowd_out(aware)
    aware.emit(events.InnerLife(focus="jam", user="bob"))
    assert aware.flush()
    aware.stop()
    assert aware.start().flush()
    away, held = ("out of date: inner" in aware.briefing(user).text for user in ("ann", "bob"))
    assert away == held


def test_a_private_alert_escalates_on_time_in_a_crowd(start, clock):
    aware, heard = start(), []
    aware.subscribe(events.AlertEscalated, heard.append)
    for number in range(5 * CACHE):
        aware.emit(events.Problem(key="card", text="card declined", user=f"user {number}"))
    clock.advance(120)
    assert aware.flush() and not heard
    clock.advance(60)
    assert aware.flush() and len({each.user for each in heard}) == len(heard) == 5 * CACHE


def test_old_words_leave_the_store_while_their_user_is_put_away(
    start, crowd_out, clock, any_store, monkeypatch, until
):
    monkeypatch.setattr(writing, "LOG_SECONDS", 0)  # They are counted by the database's clock.
    aware = start({"retain_days": 1, "tick_seconds": 3600, "stale_seconds": 7200})
    aware.engage("my quince jam", user="ann")
    crowd_out(aware)
    assert "quince" in stored(any_store)
    clock.advance(DAY + 7200)
    assert aware.flush()
    assert "quince" not in aware.briefing("ann").text
    until(lambda: "quince" not in stored(any_store))


@pytest.mark.parametrize("is_away", [False, True])
def test_an_erased_user_leaves_no_trace(start, across_a_restart, crowd_out, any_store, is_away):
    aware = start()
    aware.emit(events.Fact(name="Jam", text="quince", user="Wilhelmina"))
    aware.engage("I like medlars", user="Wilhelmina")
    aware.engage("I like pears", user="bob")
    if is_away:
        crowd_out(aware, "Wilhelmina")
    assert aware.flush() and "quince" in stored(any_store)
    assert aware.erase("Wilhelmina")
    assert not any(word in stored(any_store) for word in ("Wilhelmina", "quince", "medlar"))
    for each in across_a_restart(aware):
        assert "quince" not in each.briefing("Wilhelmina").text
        assert not each.recall("medlars", user="Wilhelmina")
        assert each.recall("pears", user="bob")


def test_a_user_who_comes_back_after_an_erasure_starts_anew(start, crowd_out, line):
    aware = start()
    aware.emit(events.Fact(name="Plan", text="gold", user="ann"))
    crowd_out(aware)
    aware.emit(events.UserErased(user="ann"))
    aware.emit(events.Fact(name="Town", text="Lyon", user="ann"))
    crowd_out(aware)
    assert line(aware.briefing("ann").text, "Facts") == "Town: Lyon"


@pytest.mark.parametrize("owner", [{}, {"user": "ann"}])
def test_a_retry_counts_once_even_after_a_restart(start, crowd_out, line, owner):
    aware, note = start(), events.Note(text="shipped", event_id="A-1", **owner)
    aware.engage("Hello", user="ann")
    aware.emit(note)
    aware.emit(note)
    crowd_out(aware)
    aware.stop()
    (aware := start()).emit(note)
    assert aware.flush()
    assert line(aware.briefing("ann").text, "Since last chat") == "shipped"


class Bought(events.Event):
    user: str
    items: int


def test_a_users_value_of_a_section_is_put_away_with_them(start, crowd_out, line):
    cart = Section(
        "Cart", [Bought], initial=0, fold=lambda n, e: n + e.items, line=lambda n, now: f"{n} items"
    )
    aware = start(extensions=[cart])
    aware.emit(Bought(user="ann", items=2))
    crowd_out(aware)
    aware.stop()
    (aware := start(extensions=[cart])).emit(Bought(user="ann", items=3))
    crowd_out(aware)
    assert line(aware.briefing("ann").text, "Cart") == "5 items"


@pytest.mark.parametrize("seed", range(3))
def test_no_briefing_shows_the_size_of_the_cache(start, make, clock, seed):
    chance, users = random.Random(seed), [f"user {n}" for n in range(6)]
    both = start(), make(config={"jobs": [], "tick_seconds": 60}).start()
    for step in range(150):
        user, name, ttl = chance.choice(users), chance.choice("ab"), chance.choice([None, 100, 500])
        event = chance.choice(
            [
                events.Note(text=f"note {step}", user=user, ttl=ttl),
                events.Note(text=f"for all {step}", public=True, ttl=ttl),
                events.Fact(name=name, text=str(step), user=user, ttl=ttl),
                events.Goal(name=name, progress=step / 200, user=user, ttl=ttl),
                events.Interrupt(id=name, text=f"stop {step}", user=user, ttl=ttl),
                events.Problem(key=name, text=f"fault {name}", user=user, ttl=ttl),
                events.ProblemCleared(key=name, user=user),
                events.AlertSilenced(key=name, seconds=200, user=user),
                events.Pain(service=name, user=user),
                events.Task(name=name, status="running", stall_after=200, user=user),
                events.Commitment(title=name, starts_at=clock.now() + 1000, user=user),
                events.UserMessage(text=f"message {step}", user=user),
                events.UserErased(user=user),
            ]
        )
        for each in both:
            each.emit(event)
            assert each.flush()
        clock.advance(chance.choice([0, 1, 70]))
        reader = chance.choice(users)
        assert all(each.flush() for each in both)
        ours, theirs = (each.briefing(reader, profile="customer").text for each in both)
        assert ours == theirs
        ours, theirs = (each.briefing(reader, profile="ops").text for each in both)
        assert ours == theirs


class Booked(events.Event):
    event_id: int  # Of a concert, say.


def test_a_hosts_own_field_called_event_id_drops_nothing(start, line):
    ids = Section("Booked", [Booked], (), lambda v, e: (*v, e.event_id), lambda v, now: str(v))
    aware = start(extensions=[ids])
    aware.emit(Booked(event_id=5))
    aware.emit({"kind": "booked", "event_id": 5})
    assert aware.flush() and line(aware.briefing().text, "Booked") == "(5, 5)"
