"""A calendar that changes, and what its user is told."""

import pytest

from ambient_awareness import events
from ambient_awareness.testing import ManualClock
from tests.actors.sources.calendars.feeds import MONDAY, event, feed, held, listed, news, tick
from tests.replicas.counting import leads

TUESDAY = "DTSTART:20260324T090000Z"
WEEKLY = event("DTSTART:20260106T090000Z", "RRULE:FREQ=WEEKLY")
INSTANCE = "RECURRENCE-ID:20260324T090000Z"
CANCELLED = "'Review' at 2026-03-24 10:00 is cancelled"
MOVED = "'Review' moved from 2026-03-24 10:00 to "


@pytest.mark.parametrize(
    ("before", "after", "told"),
    [
        (event(TUESDAY), "", CANCELLED),
        (event(TUESDAY), event(TUESDAY, "STATUS:CANCELLED"), CANCELLED),
        (event(TUESDAY), event("DTSTART:20260324T110000Z"), MOVED + "2026-03-24 12:00"),
        (event(TUESDAY), event("DTSTART:20290109T090000Z"), MOVED + "2029-01-09 10:00"),
        (event(TUESDAY), event("DTSTART:20260302T090000Z"), MOVED + "2026-03-02 10:00"),
        (event(TUESDAY), event(TUESDAY, uid="made anew"), None),
        (event(TUESDAY), event("DTSTART:garbled"), None),
        (WEEKLY, WEEKLY.replace("RRULE", "EXDATE:20260324T090000Z\nRRULE"), CANCELLED),
        (WEEKLY, WEEKLY + "\n" + event(INSTANCE, TUESDAY, "STATUS:CANCELLED"), CANCELLED),
        (WEEKLY, WEEKLY + "\n" + event(INSTANCE, "DTSTART:20260501T090000Z"), MOVED + "2026-05-01"),
        (WEEKLY, WEEKLY.replace("T09", "T13"), MOVED + "2026-03-24 14:00"),
    ],
)
def test_a_change_is_told_once_and_as_what_it_is(start, file, before, after, told):
    aware = start(feed(before))
    assert news(aware) == []
    file.write_text(feed(after))
    tick(aware)
    heard = news(aware)
    assert [told in each for each in heard] == [True] * bool(told)
    assert len(held(aware)) <= 1
    kept = held(aware)
    tick(aware)
    assert (news(aware), held(aware)) == ([], kept)


def test_events_come_in_as_the_days_pass(start):
    clock = ManualClock(MONDAY)
    aware = start(feed(event("DTSTART:20260402T090000Z")), clock=clock)
    assert listed(aware) == []
    clock.suspend(8 * 86400)
    tick(aware)
    assert listed(aware) == ["02 09:00 Review"]


@pytest.mark.slow
def test_a_deletion_while_the_loop_was_down_is_told_to_a_user_who_is_put_away(
    start, any_store, until
):
    options = {"store": any_store, "config": {"max_users": 1}}
    aware = start(feed(event(TUESDAY)), **options)
    until(lambda: listed(aware))
    aware.emit(events.Commitment(title="Own", starts_at="2026-03-25T09:00Z", id="1", user="dana"))
    aware.emit(events.Note(text="hello", user="eli"))
    until(lambda: aware.flush() and "dana" not in aware.state.users)
    aware.stop()
    aware = start(feed(), **options)
    text = until(lambda: CANCELLED in (text := aware.briefing("dana").text) and text)
    assert "next: Own" in text


@pytest.mark.slow
def test_the_next_leader_tells_of_a_deletion(start, file, postgres, until):
    store = postgres.new_store()
    first = start(feed(event(TUESDAY)), store=store)
    second = start(store=store)
    until(lambda: "next: Review" in second.briefing("dana").text)
    file.write_text(feed())
    first.stop()
    until(lambda: leads(second) and CANCELLED in second.briefing("dana").text)


@pytest.mark.slow
def test_a_crowded_calendar_leaves_room_for_the_hosts_commitments(start, file, line):
    def crowd(day):
        return [
            event(f"DTSTART:202603{day}T{9 + n // 60:02}{n % 60:02}00Z", uid=f"{day} {n}")
            for n in range(300)
        ]

    aware = start(feed(*crowd(25)))
    assert len(held(aware)) == 96
    assert listed(aware)[0] == "25 09:00 Review"
    aware.emit(events.Commitment(title="Own", starts_at="2026-03-25T09:00Z", user="dana"))
    for days in ((24, 25), (23, 24, 25)):
        file.write_text(feed(*(each for day in days for each in crowd(day))))
        tick(aware)
    assert len(held(aware)) == 192 + 1
    text = aware.briefing("dana").text
    assert "more events than can be listed" in line(text, "Facts")
    assert "dropped" not in text


@pytest.mark.slow
def test_an_appointment_in_a_calendar_gives_departure_advice(start, line, until):
    clock = ManualClock(MONDAY)
    text = feed(
        event("DTSTART;TZID=Europe/Malta:20260105T090000", "RRULE:FREQ=WEEKLY", "LOCATION:office")
    )
    aware = start(text, clock=clock, config={"places": {"Office": {"lat": 35.909, "lon": 14.47}}})
    aware.emit(events.Heartbeat(user="dana", lat=35.82, lon=14.47))
    aware.flush()
    tick(aware)
    assert line(aware.briefing("dana").text, "Departure") is None
    clock.advance(30 * 60)
    advice = until(lambda: line(aware.briefing("dana").text, "Departure"))
    assert advice.startswith("leave by about 08:40 to reach Office at 09:00 for Review")


EARLIER = event("DTSTART:20260310T090000Z", uid="earlier", title="Lunch")
MISSED = "'Review' is past"


@pytest.mark.parametrize(
    ("before", "after", "told"),
    [
        (event(TUESDAY), [EARLIER], CANCELLED),
        (event(TUESDAY), [EARLIER, event(TUESDAY, "STATUS:CANCELLED")], CANCELLED),
        (WEEKLY, [EARLIER, WEEKLY.replace("RRULE", "EXDATE:20260324T090000Z\nRRULE")], CANCELLED),
        (event(TUESDAY), [EARLIER, event(TUESDAY)], MISSED),
        (event(TUESDAY), [EARLIER, event(TUESDAY, uid="made anew")], MISSED),
        (event(TUESDAY), [], MISSED),  # This feed may drop what is over.
    ],
)
def test_what_was_called_off_in_an_outage_is_not_told_as_missed(
    start, tmp_path, before, after, told
):
    start(feed(before), store=tmp_path / "store").stop()
    aware = start(feed(*after), store=tmp_path / "store", at="2026-03-24T12:00:00+01:00")
    [heard] = news(aware)
    assert told in heard and ";" not in heard


def test_an_event_in_two_calendars_is_told_once(start, file, line):
    clock, table = ManualClock("2026-03-24T09:45:00+01:00"), {"path": str(file), "user": "dana"}
    aware = start(feed(event(TUESDAY)), calendars={"home": table, "work": table}, clock=clock)
    clock.advance(600)
    tick(aware)
    assert line(aware.briefing("dana").text, "User") == "next: Review in 5m"
    assert news(aware) == ["Since last chat: 'Review' starts at 2026-03-24 10:00"]
    assert not aware.wait_for_news("dana", timeout=0)


@pytest.mark.slow
@pytest.mark.parametrize("user", ["dana", None])
def test_a_customer_is_woken_to_leave_only_for_their_own_events(start, file, until, user):
    table = {"path": str(file)} | ({"user": user} if user else {})
    aware = start(
        feed(event("DTSTART:20260323T073000Z", "LOCATION:Office")),
        calendars={"work": table},
        config={"places": {"Office": {"lat": 35.909, "lon": 14.47}}},
    )
    aware.emit(events.Heartbeat(user="dana", lat=35.82, lon=14.47))
    aware.flush()
    tick(aware)
    until(lambda: "for Review" in aware.briefing("dana").text)
    assert ("for Review" in aware.briefing("dana", profile="customer").text) is bool(user)
    assert aware.wait_for_news("dana", timeout=0, profile="customer") is bool(user)
