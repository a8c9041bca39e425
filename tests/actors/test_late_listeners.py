"""Whoever begins to listen hears of the escalations that stand, once."""

import asyncio

import pytest

from ambient_awareness import events


@pytest.fixture
def restarted(make, clock, tmp_path):
    with make(store=tmp_path) as aware:
        for key in ("db", "known", "hushed", "over"):
            aware.emit(events.Problem(key=key, text=f"{key} is down"))
        clock.advance(90)
        aware.emit(events.InvestigationFinished(key="db", recommendation="too late"))
        aware.acknowledge("known")
        aware.silence("hushed", 3600)
        aware.emit(events.ProblemCleared(key="over"))
    return make(store=tmp_path)


@pytest.mark.parametrize("is_running", [False, True])
def test_a_subscriber(is_running, restarted, clock):
    heard = []
    if is_running:
        restarted.start()
    restarted.subscribe(events.AlertEscalated, heard.append)
    restarted.start().emit(events.Problem(key="mail", text="mail is down"))
    clock.advance(90)
    restarted.stop()
    assert restarted.start().flush()
    assert [(each.key, each.again) for each in heard] == [("db", True), ("mail", None)]


def test_a_stream(restarted):
    async def first():
        async with restarted:
            return await anext(restarted.stream(events.AlertEscalated))

    assert asyncio.run(first()).text == "db is down"
