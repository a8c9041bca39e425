"""A calendar that is removed, renamed or given to someone else between two runs on one store."""

import pytest

from ambient_awareness import Awareness, events
from ambient_awareness.config.loading import load_config
from ambient_awareness.config.tables import Calendar
from ambient_awareness.scenarios import replay
from ambient_awareness.service.local_pass import one_pass
from ambient_awareness.testing import ManualClock
from tests.actors.sources.calendars.feeds import MONDAY, event, feed, held, listed, news, tick
from tests.replicas.counting import leads

SOON = feed(event("DTSTART:20260323T070500Z", "LOCATION:Office"))
REMINDER = "Since last chat: 'Review' at Office starts at 2026-03-23 08:05"


def at_monday(paths, **options):
    return Awareness(clock=ManualClock(MONDAY), **options)


@pytest.fixture
def of(file):
    def of(user, name="therapy"):
        return {name: {"path": str(file)} | ({"user": user} if user else {})}

    return of


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.mark.parametrize("old", ["dana", None])
@pytest.mark.parametrize("change", ["owner", "removed", "turned off"])
def test_the_old_reader_keeps_nothing_and_hears_nothing(start, of, store, tmp_path, old, change):
    aware = start(SOON, calendars=of(old), store=store)
    aware.emit(events.Commitment(title="Own", starts_at="2026-03-25T09:00Z", id="1", user="dana"))
    aware.stop()
    config = {
        "owner": {"calendars": of("eli")},
        "removed": {"calendars": {}},
        "turned off": {"calendars": of(old), "sources": []},
    }[change]
    aware = start(config=config, store=store, record=tmp_path / "day.jsonl")
    text = aware.briefing("dana").text
    assert "next: Own" in text and "Review" not in text
    assert not aware.state.reminders.of(old)
    assert (REMINDER in aware.briefing("eli").text) is (change == "owner")
    aware.stop()
    assert replay(tmp_path / "day.jsonl").simulation.state == aware.state


def test_unheard_news_of_one_that_is_cancelled_goes_too(start, of, file, store):
    aware = start(SOON, calendars=of(None), store=store)
    file.write_text(feed())
    tick(aware)
    assert "is cancelled" in aware.briefing("eli").text
    aware.stop()
    assert "Review" not in start(calendars=of("dana"), store=store).briefing("eli").text


@pytest.mark.parametrize("is_heard", [True, False])
def test_a_renamed_calendar_reminds_once(start, of, store, is_heard):
    aware = start(SOON, store=store)
    heard = news(aware) if is_heard else []
    aware.stop()
    aware = start(calendars=of("dana", "health"), store=store)
    assert heard + news(aware) == [REMINDER]
    assert len(held(aware)) == 1


def test_nothing_of_a_password_is_in_a_calendars_id():
    logins = ("dana:one", "dana:two", "eli:one")
    first, second, other = (Calendar(url=f"https://{each}@example.org/a").id for each in logins)
    assert first == second != other


@pytest.mark.parametrize("user", ["no calendars", "dana", "eli"])
def test_a_single_pass_goes_by_its_calendars_only_if_it_has_some(start, of, store, user):
    start(SOON, store=store).stop()
    config = load_config({"calendars": {} if user == "no calendars" else of(user)})
    config = config.changed(sources=[])  # Like a hook, it reads none.
    with one_pass(str(store), [], config, build=at_monday) as aware:
        assert (REMINDER in aware.briefing("dana").text) is (user != "eli")
        assert len(held(aware)) == (user != "eli")


@pytest.mark.slow
def test_advice_on_when_to_leave_goes_too(start, of, store, until):
    places = {"places": {"Office": {"lat": 35.909, "lon": 14.47}}}
    aware = start(SOON, calendars=of(None), config=places, store=store)
    aware.emit(events.Heartbeat(user="eli", lat=35.82, lon=14.47))
    aware.flush()
    tick(aware)
    until(lambda: "for Review" in aware.briefing("eli").text)
    aware.stop()
    assert "Review" not in start(calendars=of("dana"), store=store).briefing("eli").text


@pytest.mark.slow
@pytest.mark.parametrize("is_removed", [True, False])
def test_a_user_who_is_put_away_keeps_nothing(start, of, any_store, until, is_removed):
    options = {"store": any_store, "config": {"max_users": 1}}
    aware = start(SOON, **options)
    until(lambda: listed(aware))
    aware.emit(events.Note(text="hello", user="eli"))
    until(lambda: aware.flush() and "dana" not in aware.state.users)
    aware.stop()
    options["config"]["calendars"] = {} if is_removed else of("eli")
    for _ in range(2):
        aware = start(**options)
        assert "Review" not in aware.briefing("dana").text
        aware.stop()
    with one_pass(str(any_store), [], load_config({"sources": []}), build=at_monday) as aware:
        assert "Review" not in aware.briefing("dana").text


@pytest.mark.slow
def test_only_the_leader_says_which_calendars_there_are(start, of, postgres, until):
    store = postgres.new_store()
    first = start(SOON, store=store, config={"max_users": 1})
    until(lambda: listed(first))
    second = start(store=store, config={"calendars": {}, "max_users": 1})
    with one_pass(store, [], load_config({"calendars": of("eli")}), build=at_monday) as guest:
        assert "Review" in guest.briefing("dana").text
    assert REMINDER in second.briefing("dana").text
    first.stop()
    until(lambda: leads(second) and second.flush())
    assert "Review" not in second.briefing("dana").text


@pytest.mark.slow
def test_a_replica_keeps_nothing_of_a_user_whom_the_leader_has_put_away(start, of, postgres, until):
    store = postgres.new_store()
    first = start(SOON, store=store)
    until(lambda: listed(first))
    with one_pass(store, [], load_config({"sources": []}), build=at_monday) as follower:
        first.emit(events.Note(text="hello", user="dana"))
        until(lambda: listed(follower))
        first.stop()
        start(store=store, calendars=of("eli"))
        until(lambda: listed(follower, "eli"))
        assert "Review" not in follower.briefing("dana").text
