import random

import pytest

from ambient_awareness import events
from ambient_awareness.testing import Simulation

HOME, OFFICE = (35.8200, 14.4700), (35.9090, 14.4700)  # 9.9 km apart.
PLACES = {"Home": {"lat": HOME[0], "lon": HOME[1]}, "Office": {"lat": OFFICE[0], "lon": OFFICE[1]}}
MONDAY = "2026-03-02T00:00:00+01:00"


def commute(places):
    sim, noise = Simulation({"places": places, "tick_seconds": 300}, start=MONDAY), random.Random(1)
    for day in range(21):
        leave, back = 8.4 + noise.uniform(0, 0.2), 17 + noise.uniform(0, 0.2)
        for step in range(96):
            hour = step / 4
            way = max(0, min(1, (hour - leave) * 3, 1 - (hour - back) * 3)) * (day % 7 < 5)
            spread = 0.01 if noise.random() < 0.01 else 0.0003
            lat = noise.gauss(HOME[0] + way * (OFFICE[0] - HOME[0]), spread)
            sim.emit(events.Heartbeat(lat=lat, lon=noise.gauss(HOME[1], spread)))
            sim.advance(900)
    for event in sim._locator.find_patterns():
        sim.emit(event)
    return sim


@pytest.mark.slow
def test_three_weeks_give_two_places_their_hours_and_a_timely_advisory():
    sim = commute(PLACES)
    habits = sim.state.users["default"].habits
    assert "usually at Office on weekdays 09-17" in habits
    assert "usually at Home on weekends all day" in habits
    assert {habit.split()[2] for habit in habits} == {"Home", "Office"}
    sim.advance(8 * 3600 + 20 * 60)
    sim.emit(events.Heartbeat(lat=HOME[0], lon=HOME[1]))
    assert "Departure" not in sim.briefing().text
    sim.advance(300)
    assert "leave by about 08:40 to reach Office at 09:00 as usual (estimate" in sim.briefing().text
    assert "Office" not in sim.briefing("eli").text
    sim.emit(events.Heartbeat(lat=OFFICE[0], lon=OFFICE[1]))
    sim.advance(300)
    assert "Departure" not in sim.briefing().text


@pytest.mark.slow
def test_places_are_found_without_being_named():
    habits = commute({}).state.users["default"].habits
    assert len({habit.split(" on ")[0] for habit in habits}) == 2
    assert any(habit.endswith("Malta on weekdays 09-17") for habit in habits)


def test_a_commitment_is_advised_once_at_the_configured_speed():
    sim = Simulation({"places": PLACES, "travel_kmh": 10}, start=MONDAY)
    sim.emit(events.Heartbeat(lat=HOME[0], lon=HOME[1]))
    sim.emit(events.Commitment(title="Review", starts_at=sim.now + 7200, place="office"))
    sim.advance(44 * 60)
    assert "Departure" not in sim.briefing().text
    sim.advance(10 * 60)
    assert "01:00 to reach Office at 02:00 for Review (estimate: 10 km" in sim.briefing().text
    assert sim.counts["departure_advised"] == 1
