"""What release 0.1.0 wrote still opens. The fixtures are never regenerated."""

import shutil
from pathlib import Path

import pytest

from ambient_awareness import Awareness, Section, events
from ambient_awareness.scenarios import replay
from ambient_awareness.testing import ManualClock


class TicketOpened(events.Event):
    title: str


TICKETS = Section(
    "Tickets",
    events=[TicketOpened],
    initial=(),
    fold=lambda titles, event: (*titles, event.title),
    line=lambda titles, now: ", ".join(titles) or None,
    news=lambda titles, event: f"new ticket: {event.title}",
)


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(Path(__file__).parent / "fixtures" / "format-1", tmp_path / "format-1")


def check(dana, lee):
    for briefing in (dana, lee):
        alerts = [(each["key"], each["state"]) for each in briefing.data["alerts"]]
        assert alerts == [("db", "escalated")]
        assert "Goals: 1 active, 1 on track" in briefing.text
        assert "goal 'Deploy v2' now at 72%" in briefing.data["since_last_chat"]
        assert "Tickets: Login fails" in briefing.text
        assert "new ticket: Login fails" in briefing.data["since_last_chat"]
    for own in ("retry loop", "a review is waiting", "Dentist"):
        assert own in dana.text and own not in lee.text
    for unheard in ("the backup finished", "your export is ready"):
        assert unheard in lee.text and unheard not in dana.text


def test_a_recording_of_format_1_replays(folder):
    played = replay(folder / "recording.jsonl", extensions=[TICKETS])
    assert not played.failures and not played.warnings
    check(played.briefing("dana"), played.briefing("lee"))


def test_a_store_of_format_1_opens_and_takes_more(folder):
    clock = ManualClock("2026-03-05T14:03:00+01:00")
    with Awareness(
        config={"sources": []}, store=folder / "store", extensions=[TICKETS], clock=clock
    ) as aware:
        check(aware.briefing("dana"), aware.briefing("lee"))
        assert aware.recall("retry", user="dana")[0].reply == "Start with the failing test."
        aware.emit(TicketOpened(title="Search is slow"))
        assert aware.flush()
        assert "Tickets: Login fails, Search is slow" in aware.briefing().text
        assert aware.status()["store"]["state"] == "ok"
        assert aware.status()["faults"] == {}
