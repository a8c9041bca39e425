"""Reading a calendar of 5,000 events over eight years, against the two libraries alone."""

import random
import threading
import time
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from pathlib import Path

import icalendar
import recurring_ical_events

from ambient_awareness.actors.sources.base import Context
from ambient_awareness.actors.sources.builtin import Surroundings
from ambient_awareness.actors.sources.calendars import sources
from ambient_awareness.config.loading import load_config
from benchmarks.measuring import Row

EVENTS, SERIES, MOVED = 5000, 200, 5
RULES = ("DAILY", "WEEKLY", "WEEKLY;INTERVAL=2", "MONTHLY", "YEARLY")


def _feed(now: datetime) -> str:
    """Half of the series have ended. Each has a few instances that were moved."""
    chance, events = random.Random(1), []

    def add(uid: int, start: datetime, *lines: str) -> None:
        events.append(
            f"BEGIN:VEVENT\nUID:{uid}\nDTSTART;TZID=Europe/Malta:{start:%Y%m%dT%H0000}\n"
            f"DURATION:PT1H\nDTSTAMP:{now:%Y%m%dT%H%M%SZ}\nSUMMARY:Meeting {uid}\nLOCATION:Office\n"
            + "DESCRIPTION:Agenda\n"
            + f" {'and so on ' * 7}\n" * 8
            + "ATTENDEE;ROLE=REQ-PARTICIPANT;PARTSTAT=ACCEPTED:mailto:guest@example.org\n" * 4
            + "".join(f"{line}\n" for line in lines)
            + "BEGIN:VALARM\nACTION:DISPLAY\nTRIGGER:-PT15M\nEND:VALARM\nEND:VEVENT\n"
        )

    for uid in range(EVENTS - SERIES * MOVED):
        start = now + timedelta(hours=chance.randrange(-8 * 8760, 2000))
        end = f";UNTIL={start + timedelta(days=400):%Y%m%dT000000Z}" * (uid % 2)
        add(uid, start, *[f"RRULE:FREQ={RULES[uid % 5]}{end}"] * (uid < SERIES))
        for week in range(MOVED if uid < SERIES else 0):
            was = start + timedelta(weeks=2 * week)
            original = f"RECURRENCE-ID;TZID=Europe/Malta:{was:%Y%m%dT%H0000}"
            add(uid, was + timedelta(hours=1), original)
    return f"BEGIN:VCALENDAR\nVERSION:2.0\n{''.join(events)}END:VCALENDAR\n"


def _timed(work: Callable[[], object]) -> tuple[float, float]:
    """Its CPU time, and the longest that another thread's sleep of 1 ms overran meanwhile."""
    spent, longest = [], 0.0

    def run() -> None:
        work()
        spent.append(time.thread_time())

    worker = threading.Thread(target=run)
    worker.start()
    while worker.is_alive():
        began = time.perf_counter()
        time.sleep(0.001)
        longest = max(longest, time.perf_counter() - began - 0.001)
    return spent[0], longest


def run(folder: Path) -> Iterator[Row]:
    path, now = folder / "plans.ics", datetime.now()
    path.write_text(_feed(now))
    config = load_config({"calendars": {"work": {"path": str(path)}}})
    [source] = sources(Surroundings(config, [], []))

    def alone() -> object:
        calendar = icalendar.Calendar.from_ical(path.read_bytes())
        return recurring_ical_events.of(calendar).between(now, timedelta(days=3))

    def poll() -> None:
        assert list(source.poll(Context()))

    (ours, stall), (theirs, their_stall) = _timed(poll), _timed(alone)
    against = "the libraries alone"
    yield Row("CPU to read a calendar of 5,000 events", ours, against, theirs, target=1)
    yield Row("Longest stall of a host's thread meanwhile", stall, against, their_stall)
    path.write_text(_feed(now).replace("DTSTAMP:2", "DTSTAMP:3"))
    yield Row("CPU to read it again with only new stamps", _timed(poll)[0], against, theirs)
