"""`wait_for_news` and `await_news`. `tests/service/http/test_waiting.py` has the server's side."""

import asyncio
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from ambient_awareness import events
from ambient_awareness.conversation import waiting
from ambient_awareness.events import Interrupt, Note, Problem, ProblemCleared
from ambient_awareness.events.core import MIN_TOKENS
from ambient_awareness.renderers.profiles import PROFILES


@pytest.fixture
def aware(make):
    with make() as aware:
        aware.engage("hello", user="ann")
        yield aware


@pytest.fixture
def pool():
    pool = ThreadPoolExecutor(4)
    yield pool
    pool.shutdown(wait=False)


def has_news(aware, user="ann", **asked):
    assert aware.flush()
    return aware.wait_for_news(user, timeout=0, **asked)


def speak(aware, user="ann", **asked):
    with aware.turn(None, user=user, **asked) as turn:
        return turn.context


def count_looks(aware, monkeypatch):
    looks, look = [], aware.engine.newest_news

    def counted(request, *rest):
        found = look(request, *rest)
        looks.append(request.user)
        return found

    monkeypatch.setattr(aware.engine, "newest_news", counted)
    return looks


def test_a_waiter_is_woken_and_drains_nothing(aware, pool, until, monkeypatch):
    looks = count_looks(aware, monkeypatch)
    woken = pool.submit(aware.wait_for_news, "ann")
    until(lambda: looks)
    aware.emit(Note(text="the parcel is here", user="ann"))
    assert woken.result(30) is True
    assert has_news(aware)
    assert "the parcel is here" in speak(aware)
    assert not has_news(aware)


def test_a_turn_that_fails_leaves_the_news(aware):
    aware.emit(Note(text="the parcel is here", user="ann"))
    assert aware.flush()
    with pytest.raises(ZeroDivisionError), aware.turn(None, user="ann"):
        raise ZeroDivisionError
    assert has_news(aware)


def test_speaking_first_is_no_message_from_the_user(aware, clock):
    assert aware.flush()
    before = aware.state.users["ann"]
    clock.advance(600)
    speak(aware)
    assert aware.flush()
    after = aware.state.users["ann"]
    assert (after.spoke_at, after.exchanges) == (before.spoke_at, before.exchanges)


def test_one_who_has_never_spoken_is_woken_once(aware):
    aware.emit(Note(text="the office is closed"))
    assert has_news(aware, "new")
    assert "the office is closed" in speak(aware, "new")
    assert not has_news(aware, "new")


@pytest.mark.parametrize("profile", ["full", "coding", "ops", "customer"])
@pytest.mark.parametrize(
    "event",
    [
        Note(text="parcel", user="ann"),
        Note(text="parcel", public=True),
        Interrupt(id="door", text="parcel", user="ann"),
        Problem(key="post", text="parcel lost", user="ann"),
        Problem(key="post", text="parcel lost", public=True, severity="critical"),
        events.Task(name="parcel", status="failed", user="ann"),
    ],
)
def test_one_event_wakes_once(make, clock, event, profile):
    with make(config={"profile": profile}) as aware:
        aware.engage("hello", user="ann")
        aware.emit(event)
        assert has_news(aware)
        assert "parcel" in speak(aware)
        for _ in range(6):  # A problem escalates meanwhile.
            clock.advance(60)
            aware.tick()
            assert not has_news(aware)


@pytest.mark.parametrize("profile", ["full", "ops", "customer"])
def test_a_problem_that_escalated_unheard_still_wakes_and_so_does_its_end(aware, clock, profile):
    aware.emit(Problem(key="post", text="parcel lost", user="ann"))
    for _ in range(5):
        clock.advance(60)
        aware.tick()
    assert has_news(aware, profile=profile)
    speak(aware, profile=profile)
    aware.emit(ProblemCleared(key="post", user="ann"))
    assert has_news(aware, profile=profile)


@pytest.mark.parametrize(
    "quiet",
    [
        [events.SystemLoad(cpu=12, ram=30), events.SystemLoad(cpu=31, ram=33)],
        [Note(text="trivia", priority="low", user="ann")],
        [Note(text="for bob", user="bob"), Problem(key="bobs", text="lost", user="bob")],
        [Interrupt(id="door", text="for bob", user="bob")],
        [Problem(key="blip", text="slow"), ProblemCleared(key="blip")],
        [events.Heartbeat(user="ann", device_class="phone")],
    ],
)
def test_what_is_not_worth_a_turn_wakes_nobody(aware, quiet):
    for event in quiet:
        aware.emit(event)
    aware.tick()
    assert not has_news(aware)


def test_a_customer_is_not_woken_by_an_operators_news(aware):
    aware.emit(Note(text="deploying"))
    aware.emit(Problem(key="disk", text="the disk is full"))
    assert has_news(aware) and not has_news(aware, profile="customer")


def test_the_end_of_a_silence_wakes_only_one_who_is_told_something(aware):
    aware.emit(Problem(key="post", text="parcel lost", public=True))
    assert aware.flush()
    speak(aware, profile="customer")
    with aware.turn(None, user="ann", profile="ops") as turn:
        mark = turn.mark
    for seconds in (60, 0):
        aware.emit(events.AlertSilenced(key="post", seconds=seconds))
    assert has_news(aware, profile="ops") and not has_news(aware, profile="ops", since=mark)
    assert not has_news(aware, profile="customer")


def any_report(pick):
    owner = pick([{}, {"user": "ann"}, {"user": "bob"}])
    reach = (owner or pick([{}, {"public": True}])) | pick([{}, {}, {"ttl": 45}])
    key, priority = pick("abc"), pick(["low", "normal", "critical"])
    text = pick(["short ", "a long story " * 30]) + key
    return pick(
        [
            Note(text=text, priority=priority, key=pick([None, key]), **reach),
            Interrupt(id=key, text=text, priority=priority, **reach),
            Problem(key=key, text=text, severity=pick(["warning", "critical"]), **reach),
            ProblemCleared(key=key, **owner),
            events.AlertSilenced(key=key, seconds=pick([0, 60]), **owner),
            events.Task(name=key, status=pick(["running", "passed", "failed"]), **reach),
        ]
    )


@pytest.mark.slow
@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize("seed", range(8))
def test_news_stirs_its_waiter_and_turns_that_tell_it_end_the_wake(make, clock, profile, seed):
    pick = random.Random(f"{profile} {seed}").choice
    aware = make(config={"max_tokens": pick([MIN_TOKENS, 550])}).start()
    sections = pick([None, None, ["alerts", "tasks"], ["interrupts", "since_last_chat"]])
    asked, keeps_mark = {"profile": profile, "sections": sections}, pick([False, True])
    names = aware.engine.stirred_under(aware.engine.request("ann", **asked))
    stirs = []
    with aware.engine.waiters().joined(names, stirs.append):
        for _ in range(40):
            had_news = has_news(aware, **asked | {"since": None})
            stirs.clear()
            aware.emit(any_report(pick))
            clock.advance(pick([0, 0, 60]))
            assert not has_news(aware, **asked | {"since": None}) or had_news or stirs
            if pick([False, True]):
                continue
            for _ in range(20):
                if not has_news(aware, **asked):
                    break
                with aware.turn(None, user="ann", **asked) as turn:
                    assert not turn.quiet
                asked["since"] = turn.mark if keeps_mark else None
            assert not has_news(aware, **asked)


def test_sections_and_a_mark_limit_what_counts(aware):
    with aware.turn("", user="ann", human=False) as turn:
        mark = turn.mark
    aware.emit(Note(text="parcel", user="ann"))
    assert has_news(aware, sections=["notes"]) and not has_news(aware, sections=["tasks"])
    speak(aware)
    assert has_news(aware, since=mark) and not has_news(aware)


def test_the_time_to_leave_wakes_once(make, clock):
    with make(config={"places": {"clinic": {"lat": 48.2, "lon": 16.6}}}) as aware:
        aware.emit(events.Heartbeat(user="ann", lat=48.2, lon=16.3))
        starts_at = clock.now() + 3000
        aware.emit(events.Commitment(title="MRI", place="clinic", starts_at=starts_at, user="ann"))
        wakes = []
        for _ in range(30):
            aware.emit(events.Heartbeat(user="ann", lat=48.2, lon=16.3))
            clock.advance(60)
            aware.tick()
            if has_news(aware):
                wakes.append(speak(aware))
        assert len(wakes) == 1 and "Departure: leave by" in wakes[0]
        assert "Since last chat" not in wakes[0]


def test_a_commitment_and_a_dated_note_each_wake_once_at_their_time(aware, clock):
    aware.emit(events.Commitment(title="Dentist", starts_at=clock.now() + 3600, user="ann"))
    aware.emit(Note(text="bread", at=clock.now() + 1200, user="ann"))
    said = {}
    for minute in range(80):
        if has_news(aware):
            said[minute] = speak(aware)
        clock.advance(60)
    assert said.keys() == {20, 50}
    assert "bread" in said[20] and "'Dentist' starts at" in said[50]


def test_a_commit_in_the_agents_turn_does_not_wake_it_and_a_later_one_does(make, git, clock):
    with make(git.path, config={"sources": ["git"]}) as aware:
        with aware.turn("commit it", user="ann"):
            git("commit", "--allow-empty", "-m", "its own")
        aware.tick()
        assert "new commit" in aware.briefing("ann").text and not has_news(aware)
        clock.advance(60)
        git("commit", "--allow-empty", "-m", "another's")
        aware.tick()
        assert has_news(aware)


def test_a_burst_wakes_once(aware, monkeypatch):
    """Each look finds one more note, as if they came faster than the lull."""
    monkeypatch.setattr(waiting, "_LONGEST_BURST", 3600)
    notes, look = [Note(text=f"parcel {n}", user="ann") for n in range(3)], aware.engine.newest_news

    def look_after_a_note(*asked):
        if notes:
            aware.emit(notes.pop())
            assert aware.flush()
        return look(*asked)

    monkeypatch.setattr(aware.engine, "newest_news", look_after_a_note)
    assert aware.wait_for_news("ann")
    assert speak(aware).count("parcel") == 3 and not has_news(aware)


def test_an_endless_burst_still_wakes(aware, monkeypatch):
    numbers = iter(range(1, 10**9))
    monkeypatch.setattr(aware.engine, "newest_news", lambda *_: next(numbers))
    monkeypatch.setattr(waiting, "_LONGEST_BURST", 0.2)
    assert aware.wait_for_news("ann")


def test_waiters_look_only_when_there_may_be_news_for_them(aware, clock, monkeypatch):
    looks, users = count_looks(aware, monkeypatch), [f"user {n}" for n in range(200)]

    async def main():
        waits = [asyncio.create_task(aware.await_news(u, profile="customer")) for u in users]
        while len(looks) < len(users):
            await asyncio.sleep(0.01)
        aware.emit(Problem(key="disk", text="the disk is full"))
        aware.emit(events.SystemLoad(cpu=12, ram=30))
        clock.advance(60)
        aware.emit(Note(text="parcel", user="user 7"))
        assert await waits[7]
        assert set(looks[len(users) :]) == {"user 7"}
        assert sum(each.done() for each in waits) == 1

    asyncio.run(main())
    assert not aware.engine.waiters()  # The others were cancelled, and have left.


def test_a_stop_ends_every_wait(make, pool, until, monkeypatch):
    aware = make().start()
    looks = count_looks(aware, monkeypatch)
    waits = pool.submit(aware.wait_for_news), pool.submit(asyncio.run, aware.await_news())
    until(lambda: len(looks) == 2)
    aware.stop()
    assert [each.result(30) for each in waits] == [False, False]
    until(lambda: not any("ambient-look" in each.name for each in threading.enumerate()))
    with pytest.raises(RuntimeError, match="call start"):
        aware.wait_for_news()
    aware.start().emit(Note(text="parcel"))
    assert aware.wait_for_news(timeout=30)


def test_the_time_runs_out(aware):
    assert aware.wait_for_news("ann", timeout=0.01) is False
    assert asyncio.run(aware.await_news("ann", timeout=0.01)) is False


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"timeout": -1}, "timeout"),
        ({"timeout": float("nan")}, "timeout"),
        ({"timeout": "5"}, "timeout"),
        ({"sections": ["nots"]}, "notes"),
        ({"user": ""}, "user"),
        ({"profile": "customer"}, "must name its user"),
    ],
)
def test_a_bad_wait_is_refused(aware, asked, cause):
    with pytest.raises(ValueError, match=cause):
        aware.wait_for_news(**asked)
