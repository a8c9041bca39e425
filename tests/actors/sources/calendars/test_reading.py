"""What a feed's events become."""

import gzip

import pytest

from tests.actors.sources.calendars.feeds import event, feed, held, listed, own_zone, tick

FRIDAY = "2026-03-27T08:00:00+01:00"
MALTA = "DTSTART;TZID=Europe/Malta:"
TUESDAY = "DTSTART:20260324T090000Z"


@pytest.mark.parametrize(
    ("header", "begins"),
    [
        ("", MALTA + "20190107T100000"),
        ("", "DTSTART;TZID=W. Europe Standard Time:20190107T100000"),
        ("", "DTSTART;TZID=/example.org/2007_1/Europe/Malta:20190107T100000"),
        (
            own_zone("(UTC+01:00) A\\, B", "+0100", "+0200"),
            'DTSTART;TZID="(UTC+01:00) A, B":20260105T100000',
        ),
        ("X-WR-TIMEZONE:Europe/Malta", "DTSTART:20190107T090000Z"),
        ("X-WR-TIMEZONE:Europe/Athens", "DTSTART:20190107T110000"),
        ("X-WR-TIMEZONE:../nowhere", "DTSTART:20190107T100000"),
    ],
)
def test_a_series_keeps_its_local_time_when_the_clocks_go_forward(start, header, begins):
    aware = start(feed(header, event(begins, "RRULE:FREQ=DAILY")), at=FRIDAY)
    assert listed(aware) == ["27 09:00 Review", "28 09:00 Review", "29 08:00 Review"]


def test_two_calendars_may_mean_different_zones_by_one_name(start):
    text = event("DTSTART;TZID=Customized Time Zone:20260324T120000")
    for offset, hour in (("+0300", "09"), ("-0500", "17")):
        aware = start(feed(text, own_zone("Customized Time Zone", offset, offset)))
        assert listed(aware) == [f"24 {hour}:00 Review"]


def test_a_floating_time_follows_the_user_and_a_whole_day_does_not_move(start):
    day = event("DTSTART;VALUE=DATE:20260325", "DTEND;VALUE=DATE:20260328", uid="2", title="Fair")
    aware = start(feed(event("DTSTART:20260324T100000"), day))
    assert listed(aware) == ["24 09:00 Review", "24 23:00 Fair"]
    assert [each.all_day for each in held(aware)] == [False, True]
    aware.emit({"kind": "heartbeat", "user": "dana", "timezone": "America/New_York"})
    aware.flush()
    tick(aware)
    assert listed(aware) == ["24 14:00 Review", "24 23:00 Fair"]


def test_a_feed_as_google_writes_it(start):
    guest = "ATTENDEE;PARTSTAT=DECLINED;CN=x;X-NUM-GUESTS=0:mai\n lto:{}@example.org"
    text = feed(
        "METHOD:PUBLISH\nX-WR-CALNAME:dana@example.org\nX-WR-TIMEZONE:Europe/Malta",
        event(MALTA + "20260325T150000", "RECURRENCE-ID;TZID=Europe/Malta:20260325T100000"),
        event(
            MALTA + "20240101T100000",
            "RRULE:FREQ=WEEKLY;WKST=MO;BYDAY=MO,TU,WE,TH,FR",
            "EXDATE;TZID=Europe/Malta:20260324T100000",
            "LOCATION:Room 4\\, Valletta\\nMalta\nDESCRIPTION:the door code is tulip",
            guest.format("eli"),
            "BEGIN:VALARM\nACTION:EMAIL\nSUMMARY:Alarm\nTRIGGER:-P0DT0H5M0S\nEND:VALARM",
            "BEGIN:VALARM\nACTION:DISPLAY\nTRIGGER:-P0DT0H30M0S\nEND:VALARM",
        ),
        event(TUESDAY, guest.format("Dana"), uid="2", title="Declined"),
        event(TUESDAY, "STATUS:CANCELLED", uid="3", title="Off"),
    )
    aware = start(text)
    assert listed(aware) == ["23 09:00 Review", "25 14:00 Review"]
    assert (held(aware)[0].place, held(aware)[0].remind) == ("Room 4, Valletta Malta", 1800)
    assert "tulip" not in repr(held(aware))
    assert "Facts" not in aware.briefing("dana").text


@pytest.mark.parametrize(
    ("more", "expected"), [("", ["24 09:00 Review"]), ("STATUS:CANCELLED", [])]
)
def test_an_accepted_instance_stays_if_its_series_is_declined_and_not_cancelled(
    start, more, expected
):
    guest = "ATTENDEE;PARTSTAT={}:mailto:dana@example.org".format
    text = feed(
        "X-WR-CALNAME:dana@example.org",
        event("DTSTART:20260301T090000Z", "RRULE:FREQ=DAILY", guest("DECLINED"), more),
        event(TUESDAY, "RECURRENCE-ID:20260324T090000Z", guest("ACCEPTED")),
        event("DTSTART:20260325T110000Z", "RECURRENCE-ID:20260325T090000Z", guest("DECLINED")),
    )
    assert listed(start(text)) == expected


@pytest.mark.parametrize(
    "begins", ["DTSTART:20260106T090000Z", "DTSTART:20260106T100000", MALTA + "20260106T003000"]
)
def test_an_instance_of_a_timed_series_may_be_named_by_its_date_alone(start, begins):
    series, named = event(begins, "RRULE:FREQ=WEEKLY"), "RECURRENCE-ID;VALUE=DATE:20260324"
    moved = event(named, "DTSTART:20260325T140000Z")
    assert listed(start(feed(series, moved))) == ["25 14:00 Review"]
    assert listed(start(feed(series, event(named, "STATUS:CANCELLED")))) == []


def test_a_feed_as_outlook_writes_it(start):
    zone = ";TZID=Pacific Standard Time:"
    text = feed(
        event(
            f"DTSTART{zone}20260105T090000",
            "RRULE:FREQ=DAILY;UNTIL=20260325T160000Z;INTERVAL=1;BYDAY=MO, TU, WE",
        ),
        event(
            f"RECURRENCE-ID{zone}20260324T090000\nDTSTART{zone}20260324T090000\nSTATUS:CONFIRMED",
            title="Canceled: Review",
        ),
        event(
            f"DTSTART{zone}20260325T000000",
            "X-MICROSOFT-CDO-ALLDAYEVENT:TRUE",
            uid="2",
            title="Leave",
        ),
    )
    assert listed(start(text)) == ["23 16:00 Review", "24 23:00 Leave", "25 16:00 Review"]


def test_a_feed_as_apple_writes_it(start):
    text = feed(
        event(
            "DTSTART;VALUE=DATE:16040325\nRRULE:FREQ=YEARLY",
            'X-APPLE-STRUCTURED-LOCATION;VALUE=URI;X-TITLE="a "b":geo:35.8989,14.5146',
            "BEGIN:VALARM\nUID:alarm\nTRIGGER;VALUE=DATE-TIME:19760401T005545Z\nACTION:NONE\nEND:VALARM",
            title="Birthday",
        ),
        "BEGIN:VTODO\nUID:2\nSUMMARY:Milk\nDTSTART:20260324T090000Z\nEND:VTODO",
    )
    [birthday] = held(start(text))
    assert (birthday.title, birthday.all_day, birthday.remind) == ("Birthday", True, 600)


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        (
            [event(MALTA + "20260301T100000", "RRULE:FREQ=DAILY;UNTIL=20260324")],
            ["23 09:00", "24 09:00"],
        ),
        ([event(MALTA + "20260322T100000", "RRULE:FREQ=DAILY;COUNT=2")], ["23 09:00"]),
        (
            [event("DTSTART:20200101T090000Z", "RDATE;VALUE=PERIOD:20260324T090000Z/PT1H")],
            ["24 09:00"],
        ),
        ([event(TUESDAY, "RRULE:FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30")], ["24 09:00"]),
        ([event(TUESDAY, "RECURRENCE-ID:20260101T090000Z")], ["24 09:00"]),
        (
            [event(TUESDAY), event("DTSTART:20260325T090000Z", title="Other")],
            ["24 09:00", "25 09:00"],
        ),
        ([event("DTSTART:20260601T090000Z", "SEQUENCE:2"), event(TUESDAY, "SEQUENCE:1")], []),
        (
            [
                event("DTSTART:20260301T090000Z", "RRULE:FREQ=DAILY;UNTIL=20260324T090000Z"),
                event(
                    "RECURRENCE-ID;RANGE=THISANDFUTURE:20260305T090000Z", "DTSTART:20260305T110000Z"
                ),
            ],
            ["23 11:00", "24 11:00"],
        ),
    ],
)
def test_the_instances_of_a_series(start, parts, expected):
    aware = start(feed(*parts))
    assert [each[:8] for each in listed(aware)] == expected
    assert "Facts" not in aware.briefing("dana").text


def test_a_cancellation_that_is_added_to_the_file_counts(start):
    invitation = feed("METHOD:REQUEST", event(TUESDAY, "RRULE:FREQ=DAILY"))
    one = feed("METHOD:CANCEL", event("RECURRENCE-ID:20260325T090000Z", "SEQUENCE:1"))
    assert listed(start(invitation + one)) == ["24 09:00 Review"]
    assert listed(start(invitation + feed("METHOD:CANCEL", event()))) == []


TEXT = feed(event(TUESDAY, title="Café"))


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\n\n").encode(),
        TEXT.replace("DTSTART", "dtstart").replace("VEVENT", "vevent").encode(),
        TEXT.encode().replace(b"\xc3", b"\xc3\r\n\t"),
        gzip.compress(TEXT.encode(), mtime=0),
    ],
    ids=["bom", "utf-16", "crlf", "blank lines", "lower case", "folded character", "gzip"],
)
def test_a_file_is_read_however_it_was_saved(start, data):
    assert listed(start(data)) == ["24 09:00 Café"]


@pytest.mark.parametrize(
    "bad",
    [
        event("DTSTART:tomorrow"),
        event(),
        event("DTSTART;TZID=Atlantis:20260324T090000"),
        event(TUESDAY, "EXDATE:never", "RRULE:FREQ=DAILY"),
        event(TUESDAY, "RRULE:FREQ=SECONDLY"),
        event(TUESDAY, "RRULE:FREQ=SECONDLY;BYSETPOS=2"),
        event(TUESDAY, "RRULE:FREQ=DAILY;INTERVAL=0"),
        event(TUESDAY, "RRULE:FREQ=DAILY;BYMINUTE=1,2;BYSECOND=1,2"),
        event("DTSTART:00010101T090000Z", "RRULE:FREQ=HOURLY"),
        own_zone("Z", "+0100", "+0200").replace("YEARLY", "SECONDLY")
        + "\n"
        + event("DTSTART;TZID=Z:20260324T090000"),
    ],
)
def test_one_bad_event_is_counted_and_loses_no_other(start, line, bad):
    aware = start(feed(bad, event(TUESDAY, uid="2", title="Good")))
    assert listed(aware) == ["24 09:00 Good"]
    assert "1 of its events cannot be read" in line(aware.briefing("dana").text, "Facts")


@pytest.mark.parametrize("until", ["20260323T110000Z", "20260323T230000Z", "20260324T080000Z"])
def test_outlooks_series_of_whole_days_ends_on_its_last_day_in_any_zone(start, until):
    lines = "DTSTART;VALUE=DATE:20260301", f"RRULE:FREQ=DAILY;UNTIL={until};INTERVAL=1"
    text = feed(event(*lines, "X-MICROSOFT-CDO-ALLDAYEVENT:TRUE"))
    aware = start(text, config={"timezone": "UTC"})
    assert listed(aware) == ["23 00:00 Review", "24 00:00 Review"]
