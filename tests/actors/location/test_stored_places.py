"""What holds of users' places in every store, and then among replicas."""

import gc
import pickle
from pathlib import Path

import pytest

from ambient_awareness import events
from ambient_awareness.actors.location.geometry import Point
from ambient_awareness.testing import ManualClock
from tests.rigs.postgres import Line, contents, sql

pytestmark = pytest.mark.slow

HOME, OFFICE, PARIS = (35.82137, 14.47), (35.90937, 14.47), (48.85737, 2.35)
PLACES = {"Home": {"lat": HOME[0], "lon": HOME[1]}, "Office": {"lat": OFFICE[0], "lon": OFFICE[1]}}
CONFIG = {"places": PLACES, "jobs": [], "max_users": 2, "tick_seconds": 300, "stale_seconds": 900}
USERS = [f"user{number}" for number in range(8)]
HOUR, DAY = 3600, 86_400


@pytest.fixture
def clock():
    return ManualClock("2026-03-05T07:00:00+01:00")  # A Thursday.


def at(point, user="dana", **more):
    return events.Heartbeat(user=user, lat=point[0], lon=point[1], **more)


def stored(store):
    if isinstance(store, Path):
        return b"".join(each.read_bytes() for each in store.rglob("*.json")).decode()
    return contents(store)


def office_days(user, now):
    """From 09:00 to 17:00 on each of the last three days."""
    for day in (3, 2, 1):
        for hour in (2, 10):
            yield at(OFFICE, user, at=now - day * DAY + hour * HOUR)


def find_habits(aware):
    for event in aware.engine.locator.find_patterns():
        aware.emit(event)
    assert aware.flush()


def advised(aware, users=USERS):
    assert aware.flush()
    return [user for user in users if "Departure: leave by" in aware.briefing(user).text]


def zone_of(aware, user="dana"):
    assert aware.flush()
    known = aware.engine.reader.lookup.page_for(user).state.users[user]
    return known.zone, known.locale


def put_away(aware, until):
    for user in ("x", "y", "z"):
        aware.emit(events.Note(text="hello", user=user))
    until(lambda: aware.flush() and aware.state.users.keys() <= {"x", "y", "z"})


def test_no_user_is_forgotten_and_none_is_held_in_memory(make, any_store, clock, until):
    def points():
        gc.collect()
        return sum(type(each) is Point for each in gc.get_objects())

    before, heard = points(), []
    with make(config=CONFIG, store=any_store) as aware:
        aware.subscribe(events.Heartbeat, heard.append)
        for user in USERS:
            for event in office_days(user, clock.now()):
                aware.emit(event)
        aware.tick()
        until(lambda: points() <= before)
    assert type(pickle.loads(pickle.dumps(heard[0])).place) is str
    aware = make(config=CONFIG, store=any_store).start()
    find_habits(aware)
    for user in USERS:
        assert aware.coordinates(user) == OFFICE
        assert "usually at Office on weekdays 09-17" in aware.briefing(user).text
    assert list(aware.engine.locator.find_patterns()) == []


@pytest.mark.parametrize("reason", ["own", "shared", "habit"])
def test_users_who_are_put_away_are_advised_on_time(reason, make, any_store, clock, until):
    aware, nine = make(config=CONFIG, store=any_store).start(), clock.now() + 2 * HOUR
    for user in USERS:
        for event in office_days(user, clock.now()):
            aware.emit(event)
        aware.emit(at(HOME, user))
    aware.tick()
    put_away(aware, until)
    if reason == "habit":
        find_habits(aware)
    for owner in {"own": [{"user": user} for user in USERS], "shared": [{}]}.get(reason, ()):
        aware.emit(events.Commitment(title="Tea", starts_at=nine, place="Office", id="1", **owner))
    clock.advance(80 * 60)
    put_away(aware, until)
    assert advised(aware) == []
    clock.advance(5 * 60)
    assert advised(aware) == USERS
    assert "leave by about 08:40 to reach Office at 09:00" in aware.briefing("user3").text
    aware.emit(at(OFFICE, "user0"))
    clock.advance(10 * 60)
    assert advised(aware) == USERS[1:]
    if reason != "habit":
        put_away(aware, until)
        aware.emit(events.CommitmentCancelled(id="1", **{"user": "user1"} if owner else {}))
        assert aware.flush()
        clock.advance(5 * 60)
        assert advised(aware) == (USERS[2:] if owner else [])


def test_the_apps_zone_stands_until_the_user_reaches_another(make, any_store, until):
    with make(config=CONFIG, store=any_store) as aware:
        aware.emit(events.Heartbeat(user="dana", timezone="Asia/Tokyo"))
        aware.emit(at(HOME, "eli"))
    aware = make(config=CONFIG, store=any_store).start()
    assert zone_of(aware, "eli") == ("Europe/Malta", "mt-MT")
    aware.emit(at(HOME))
    assert zone_of(aware) == ("Asia/Tokyo", "mt-MT")
    put_away(aware, until)
    aware.emit(at(PARIS))
    assert zone_of(aware) == ("Europe/Paris", "fr-FR")
    aware.emit(at(HOME))
    aware.emit(events.Heartbeat(user="dana", locale="en-GB"))
    assert zone_of(aware) == ("Europe/Malta", "en-GB")


def test_a_retry_and_a_late_report_move_nobody(make, any_store, clock):
    aware = make(config=CONFIG, store=any_store).start()
    aware.emit(at(HOME, event_id="first"))
    aware.emit(at(OFFICE))
    assert aware.coordinates("dana") == OFFICE
    aware.emit(at(HOME, event_id="first"))
    aware.emit(at(PARIS, at=clock.now() - 60))
    assert zone_of(aware)[0] == "Europe/Malta" and "Office" in aware.briefing("dana").text
    assert aware.coordinates("dana") == OFFICE and str(PARIS[0]) not in stored(any_store)


def test_an_erasure_takes_what_came_before_it_and_nothing_else(make, any_store):
    aware = make(config=CONFIG, store=any_store).start()
    aware.emit(at(PARIS))
    aware.emit(at(HOME, "eli"))
    assert aware.erase("dana") and aware.flush()
    assert aware.coordinates("dana") is None and "dana" not in aware.state.users
    assert "dana" not in stored(any_store) and str(PARIS[0]) not in stored(any_store)
    for event in (at(PARIS), events.UserErased(user="dana"), at(OFFICE)):
        aware.emit(event)
    assert aware.flush() and str(PARIS[0]) not in stored(any_store)
    assert [aware.coordinates(user) for user in ("dana", "eli")] == [OFFICE, HOME]


def test_old_visits_go_and_take_the_habits_of_a_user_who_is_put_away(make, any_store, clock, until):
    config = CONFIG | {"retain_days": 7, "tick_seconds": DAY, "stale_seconds": 3 * DAY}
    aware = make(config=config, store=any_store).start()
    for event in office_days("dana", clock.now()):
        aware.emit(event)
    find_habits(aware)
    clock.advance(5 * DAY)
    put_away(aware, until)
    assert str(OFFICE[0]) in stored(any_store) and "Habits" in aware.briefing("dana").text
    clock.advance(2 * DAY)
    assert aware.flush() and str(OFFICE[0]) not in stored(any_store)
    assert "Habits" not in aware.briefing("dana").text


def test_replicas_share_one_trail(make, database, clock):
    one, two = replicas = [make(config=CONFIG, store=database).start() for _ in range(2)]
    one.emit(events.Heartbeat(user="dana", locale="en-GB"))
    assert one.flush()
    for number, event in enumerate(office_days("dana", clock.now())):
        replicas[number % 2].emit(event)
        assert replicas[number % 2].flush()
    assert one.coordinates("dana") == OFFICE and zone_of(two) == ("Europe/Malta", "en-GB")
    find_habits(one)
    assert "usually at Office on weekdays 09-17" in two.briefing("dana").text
    assert str(OFFICE[0]) in str(sql(database, "SELECT value FROM ambient_visits"))
    rest = [row for row in contents(database).splitlines() if '""point""' not in row]
    assert str(OFFICE[0]) not in str(rest)
    assert one.erase("dana") and two.coordinates("dana") is None
    assert "dana" not in contents(database)


@pytest.mark.parametrize("takes_over", [False, True])
def test_a_leader_advises_once_on_coordinates_that_it_never_got(
    takes_over, make, database, clock, until
):
    leader, other, heir = (make(config=CONFIG, store=database).start() for _ in range(3))
    heir.subscribe(events.DepartureAdvised, (heard := []).append)
    other.emit(at(HOME))
    nine = clock.now() + 2 * HOUR
    other.emit(events.Commitment(title="Tea", starts_at=nine, place="Office", user="dana"))
    assert other.flush()
    until(lambda: "location:departures" in leader.status()["sources"])
    clock.advance(80 * 60)
    if takes_over:
        other.stop()
        leader.stop()
        until(lambda: heir.engine.locator.in_use)
    assert advised(heir, ["dana"]) == []
    clock.advance(15 * 60)
    until(lambda: advised(heir, ["dana"]))
    assert heir.flush() and len(heard) == 1


def test_positions_wait_for_a_database_that_is_away_but_not_past_an_erasure(make, postgres, until):
    with Line(postgres) as line:
        url = line.new_store()
        direct = postgres.url(url.partition("?schema=")[2])
        near, far = (make(config=CONFIG, store=u, clock=None).start() for u in (direct, url))
        line.open.clear()
        far.emit(at(PARIS))
        far.emit(at(HOME, "eli"))
        assert not far.flush(0.2) and far.coordinates("eli") == HOME
        assert until(lambda: near.erase("dana"))
        line.open.set()
        until(far.flush)
        assert near.coordinates("eli") == HOME and far.coordinates("dana") is None
        far.stop()
    assert "dana" not in contents(direct) and str(PARIS[0]) not in contents(direct)
