import logging
import tempfile
import traceback
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ambient_awareness import Awareness, Config, events
from ambient_awareness.actors.location import locator
from ambient_awareness.actors.location.visit_file import path_of
from ambient_awareness.testing import ManualClock, Simulation

VALLETTA = {"kind": "heartbeat", "lat": 35.8989, "lon": 14.5146}


@pytest.mark.parametrize(
    ("lat", "lon", "name"),
    [(48.8575, 2.2770, "Paris, France"), (0, -140, "an unnamed place"), (90, 180, "unnamed")],
)
def test_a_new_position_replaces_the_old_name(lat, lon, name):
    sim = Simulation()
    sim.emit(VALLETTA)
    assert "Valletta, Malta" in sim.briefing().text
    sim.emit(events.Heartbeat(lat=lat, lon=lon))
    assert name in sim.briefing().text


def test_a_named_place_comes_first_for_its_user_only():
    sim = Simulation({"places": {"Home": {"lat": 35.899, "lon": 14.515, "user": "dana"}}})
    for user in ("dana", "eli"):
        sim.emit(VALLETTA | {"user": user})
    assert [user.place for user in sim.state.users.values()] == ["Home", "Valletta, Malta"]


def test_zone_and_locale_are_filled_in_only_where_the_client_gave_none():
    sim = Simulation()
    sim.emit(events.Heartbeat(user="dana", timezone="Asia/Tokyo", locale="en-GB"))
    for user in ("dana", "eli"):
        sim.emit(VALLETTA | {"user": user})
    assert [(user.zone, user.locale) for user in sim.state.users.values()] == [
        ("Asia/Tokyo", "en-GB"),
        ("Europe/Malta", "mt-MT"),
    ]


def test_nothing_runs_until_coordinates_arrive_and_erasing_forgets_them(tmp_path):
    with Awareness(config={"sources": []}, store=tmp_path) as aware:
        aware.emit(events.Heartbeat(place="Home"))
        aware.tick()
        assert not [name for name in aware.status()["sources"] if "location" in name]
        aware.emit(VALLETTA)
    assert path_of(tmp_path, "default").stat().st_mode & 0o777 == 0o600
    with Awareness(config={"sources": []}, store=tmp_path) as aware:
        assert aware.coordinates() == (VALLETTA["lat"], VALLETTA["lon"])
        assert aware.erase("default") and aware.coordinates() is None
        assert not path_of(tmp_path, "default").exists()


@pytest.mark.parametrize("is_heard_again", [False, True])
def test_a_user_erased_while_their_habits_are_found_gets_none(
    tmp_path, monkeypatch, is_heard_again
):
    with Awareness(config={"sources": []}, store=tmp_path) as aware:
        aware.emit(VALLETTA | {"user": "dana"})
    with Awareness(config={"sources": [], "jobs": []}, store=tmp_path) as aware:
        if is_heard_again:
            aware.emit(VALLETTA | {"user": "dana"})
        erased = []

        def habits_in(visits):
            erased.append(aware.erase("dana"))
            aware.emit(events.Note(text="back again", user="dana"))
            return ["a habit"] if aware.flush() else None

        monkeypatch.setattr(locator, "habits_in", habits_in)
        assert list(aware.engine.locator.find_patterns()) == []
        assert erased == [True]


def degrees(limit):
    numbers = st.builds(lambda whole: float(f"{whole}.73519"), st.integers(-limit, limit))
    return numbers | numbers | numbers.map(str) | numbers.map(lambda x: [x]) | st.none()


@pytest.mark.slow
@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.tuples(degrees(100), degrees(200)), min_size=1, max_size=4))
def test_coordinates_valid_or_not_leave_no_trace(positions):
    seen, places = [], {}
    handler, log = logging.Handler(), logging.getLogger("ambient_awareness")
    handler.emit = lambda record: seen.append(record.getMessage())

    def attempt(function, *args, **fields):
        try:
            seen.append(function(*args, **fields))
        except ValueError as error:
            seen.append((traceback.format_exception(error), error.__context__, vars(error)))
            return False
        return True

    place = dict(zip(("lat", "lon"), positions[0], strict=True))
    if attempt(Config, places={"Home": place}):
        places["Home"] = place
    log.addHandler(handler)
    try:
        with tempfile.TemporaryDirectory() as folder:
            file, config = Path(folder, "run.jsonl"), {"sources": [], "places": places}
            clock = ManualClock("2026-03-02T08:00:00Z")
            with Awareness(config=config, record=file, clock=clock) as aware:
                aware.subscribe(events.Event, lambda event: seen.append(events.encode(event)))
                aware.emit(events.Commitment(title="Tea", starts_at=clock.now() + 60, place="Home"))
                for lat, lon in positions:
                    attempt(events.Heartbeat, lat=lat, lon=lon)
                    if attempt(aware.emit, {"kind": "heartbeat", "lat": lat, "lon": lon}) and lat:
                        assert aware.coordinates() == (lat, lon)
                    aware.flush()
                    aware.tick()
                    briefing = aware.briefing()
                    seen += [briefing.data, briefing.telemetry, aware.status(), aware.state]
            seen.append(file.read_text())
    finally:
        log.removeHandler(handler)
    assert ".735" not in repr(seen)
