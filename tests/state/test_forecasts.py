"""Forecasts of exhaustion, and the shapes that must not lead to one."""

import random

import pytest

from ambient_awareness.testing import Simulation


def follow(level, minutes, simulation=None):
    """Feeds a disk's level by the minute, and returns what each minute showed."""
    simulation, shown = simulation or Simulation(), []
    for minute in range(minutes):
        simulation.emit({"kind": "system_load", "cpu": 5, "ram": 9, "disks": {"/": level(minute)}})
        simulation.advance(60)
        state = simulation.state
        both = (state.insights.get("forecast:disk:/"), state.alerts.get("forecast:disk:/"))
        shown.append([(each.severity, each.text) for each in both if each])
    return shown


def test_a_forecast_moves_in_place_and_becomes_one_problem():
    simulation, rng = Simulation({"rules": {"disk": {"enabled": False}}}), random.Random(1)
    shown = follow(lambda minute: 50 + minute / 4 + rng.gauss(0, 0.1), 180, simulation)
    assert all(len(each) == 1 for each in shown[25:])
    assert shown[30] == [("warning", "disk / full in about 3h")]
    assert shown[80] == [("warning", "disk / full in about 2h")]
    assert shown[-1] == [("critical", "disk / full in about 20m")]
    assert simulation.counts["alert_raised"] == 1


def test_a_slow_rise_is_found_over_hours():
    shown = follow(lambda minute: round(70 + minute / 60 * 1.5, 1), 320)
    assert shown[-1] in [[("warning", f"disk / full in about {hours}h")] for hours in (14, 15)]


@pytest.mark.parametrize("seed", range(3))
def test_noise_is_no_trend(seed):
    rng = random.Random(seed)
    assert not any(follow(lambda minute: rng.gauss(75, 2), 1440))


def test_a_single_step_is_no_trend():
    rng = random.Random(0)
    assert not any(follow(lambda minute: rng.gauss(40 if minute < 330 else 80, 0.1), 660))


@pytest.mark.parametrize("period", [3, 7, 11, 16])
def test_a_quick_sawtooth_is_no_trend(period):
    assert not any(follow(lambda minute: 50 + 30 * (minute % period) / period, 600))


@pytest.mark.parametrize("period", [25, 60, 180])
def test_a_slow_sawtooth_is_forecast_in_its_first_tooth_at_most(period):
    shown = follow(lambda minute: 40 + 40 * (minute % period) / period, 900)
    assert not any(shown[period + 6 :])


def test_a_rise_past_the_last_tooth_is_forecast_again():
    shown = follow(lambda minute: 40 + (minute if minute < 60 else minute - 60) / 3, 140)
    assert not shown[110]
    assert shown[-1]


def test_a_problem_eases_to_an_insight_only_well_past_the_limit():
    simulation = Simulation()
    follow(lambda minute: 10 + 2 * minute, 25, simulation)
    assert follow(lambda minute: 60 + minute * 0.7, 18, simulation)[-1][0][0] == "critical"
    assert follow(lambda minute: 72.6 + minute / 4, 30, simulation)[-1][0][0] == "warning"


def test_ram_and_vram_are_forecast_too():
    simulation = Simulation()
    for minute in range(25):
        simulation.emit({"kind": "system_load", "cpu": 5, "ram": 30 + minute / 2})
        vram = {"vram_used_gb": 6 + minute / 2, "vram_total_gb": 24}
        simulation.emit({"kind": "gpu_load", "index": 1, **vram})
        simulation.advance(60)
    assert "Insights: RAM full in about 2h" in simulation.briefing().text
    assert simulation.state.alerts["forecast:vram:1"].text == "GPU 1 VRAM full in about 10m"


@pytest.mark.slow
def test_a_forecast_for_a_disk_that_is_gone_is_withdrawn():
    simulation = Simulation({"rules": {"disk": {"enabled": False}}})
    assert follow(lambda minute: 50 + minute / 4, 180, simulation)[-1][0][0] == "critical"
    for _ in range(13):
        simulation.emit({"kind": "system_load", "cpu": 5, "ram": 9, "disks": {"/data": 3}})
        simulation.advance(600)
    assert not simulation.state.alerts
    assert "forecast withdrawn: there is no reading for disk:/" in simulation.briefing().text
