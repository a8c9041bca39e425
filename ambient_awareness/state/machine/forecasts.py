"""Forecasts of a disk, RAM or VRAM running out: an insight, or a problem when it is close."""

from collections.abc import Iterator

from ambient_awareness.events import Event, Insight, Tick
from ambient_awareness.events.base import LIBRARY, RESTORED
from ambient_awareness.events.fields import Instant
from ambient_awareness.events.frozen import EMPTY, FrozenDict, evolve
from ambient_awareness.events.values import Value
from ambient_awareness.state.alerts.problems import clear_problem, report_problem
from ambient_awareness.state.core.keeping import keep_owned
from ambient_awareness.state.core.news import tell
from ambient_awareness.state.durations import HOUR
from ambient_awareness.state.machine.trends import (
    POINTS,
    Point,
    Points,
    extended,
    is_full,
    rise,
    still_rising,
)
from ambient_awareness.state.subject import FieldsOf, State, Subject

MAX_TRENDS = 64
FAST, SLOW = 60, 900  # Seconds to a point, so windows of 20 minutes and of 5 hours.
FAST_HORIZON, SLOW_HORIZON = 4 * HOUR, 24 * HOUR
CLOSE = HOUR / 2  # Critical from here. Like the horizons, it doubles for what already stands.
TO_BEGIN, TO_END = 3, 5  # Points in a row.
FALL = 2.0  # Percentage points.
NEARLY_FULL = 90.0  # A peak this high was trouble, even if it was relieved.
PEAK_LASTS = 26 * HOUR  # Longer than the period of a nightly clean-up.
FORGOTTEN_AFTER = 2 * HOUR


class Trend(Value):
    seen_at: Instant
    fast: Points = ()
    slow: Points = ()
    shown: bool = False
    run: int = 0  # Points in a row that disagree with `shown`.
    eased: int = 0  # Points in a row that were not close.
    top: float = 0.0  # The highest level of the latest forecast, until it falls from there.
    peak: Point | None = None  # Where a forecast rise last turned back.


SUBJECT = Subject("forecasts")


class Fields(FieldsOf, subject=SUBJECT):
    trends: FrozenDict[str, Trend] = EMPTY
    trends_read: tuple[Instant | None, ...] = ()  # The times of the samples that they last took in.


def _levels(state: State) -> Iterator[tuple[str, str, Point, Event]]:
    """Each resource's key, its name, how full it is in percent, and the report of that."""
    if (load := state.load) and load.source != RESTORED:
        yield "forecast:ram", "RAM", Point(load.at or 0, load.ram), load
        for mount, used in load.disks.items():
            if mount not in load.unread_disks:
                yield f"forecast:disk:{mount}", f"disk {mount}", Point(load.at or 0, used), load
    for gpu in state.gpus.values():
        if gpu.source != RESTORED and (percent := gpu.vram_percent) is not None:
            point = Point(gpu.at or 0, min(100.0, percent))
            yield f"forecast:vram:{gpu.index}", f"GPU {gpu.index} VRAM", point, gpu


@SUBJECT.folds(Tick)
def _follow(state: State, event: Tick, at: float) -> State:
    if not (state.load or state.gpus):
        return state
    read = (state.load and state.load.at, *[gpu.at for gpu in state.gpus.values()])
    if read == state.trends_read:
        return state
    unread = {f"forecast:disk:{mount}" for mount in state.load.unread_disks} if state.load else ()
    current = {key for key, *_ in _levels(state)}
    silent = [
        key
        for key, trend in state.trends.items()
        if abs(at - trend.seen_at) > FORGOTTEN_AFTER
        if not (key in state.alerts and (key in current or key in unread))
    ]
    for key in silent:
        news = f"forecast withdrawn: there is no reading for {key.partition(':')[2]}"
        state = clear_problem(state, key, at, news)
    state = evolve(state, trends_read=read, trends=state.trends.without(*silent))
    for key, name, point, report in _levels(state):
        old = state.trends.get(key)
        if old is None and (len(state.trends) >= MAX_TRENDS or at - point.at > FORGOTTEN_AFTER):
            continue
        if old and old.seen_at == point.at:
            continue
        old = old or Trend(point.at)
        fast, slow = extended(old.fast, point, FAST), extended(old.slow, point, SLOW)
        trend = evolve(old, seen_at=point.at, fast=fast, slow=slow)
        if point.at // FAST != old.seen_at // FAST:
            trend = _with_peak(trend, point)
            state, trend = _review(state, key, name, trend, point.level, report, at)
        state = evolve(state, trends=state.trends.replace(key, trend))
    return state


def _with_peak(trend: Trend, point: Point) -> Trend:
    """Remember where a rise turned back, so that the next tooth of a sawtooth is not forecast."""
    peak = trend.peak
    if trend.top - point.level >= FALL and not trend.shown:
        peak = Point(point.at, trend.top) if trend.top < NEARLY_FULL else None
        return evolve(trend, top=0.0, peak=peak)
    if peak and point.at - peak.at > PEAK_LASTS:
        return evolve(trend, peak=None)
    if trend.shown or (peak and point.level >= peak.level - FALL):
        return evolve(trend, top=max(trend.top, point.level))
    return trend


def _seconds_left(trend: Trend, level: float) -> float | None:
    if trend.peak and level <= trend.peak.level + FALL and not trend.shown:
        return None
    for points, horizon in ((trend.fast, FAST_HORIZON), (trend.slow, SLOW_HORIZON)):
        slope = rise(points, level) or (trend.shown and still_rising(points, level))
        if slope and 0 < 100 - level <= slope * horizon * (1 + trend.shown):
            return (100 - level) / slope
    return None


def _review(
    state: State, key: str, name: str, trend: Trend, level: float, report: Event, at: float
) -> tuple[State, Trend]:
    left = _seconds_left(trend, level)
    # A window that a gap has emptied shows no trend, which is not to say that there is none.
    to_end = TO_END if is_full(trend.fast) else POINTS + TO_BEGIN
    run = trend.run + 1 if (left is None) == trend.shown else 0
    turned = run >= (to_end if trend.shown else TO_BEGIN)
    if turned or run != trend.run:
        trend = evolve(trend, shown=trend.shown != turned, run=0 if turned else run)
    if turned and not trend.shown:
        news = f"forecast withdrawn: {name} is at {level:.0f}%"
        if key in state.alerts:
            return clear_problem(state, key, at, news), trend
        state = evolve(state, insights=state.insights.without(key))
        return tell(state, "insights", news, at, subject=key), trend
    if left is None or not trend.shown:
        return state, trend

    text = f"{name} full in about {_roughly(left)}"
    critical = key in state.alerts and state.alerts[key].standing
    trend = evolve(trend, eased=trend.eased + 1 if critical and left > 2 * CLOSE else 0)
    if left <= CLOSE or (critical and trend.eased < TO_END):
        state = evolve(state, insights=state.insights.without(key))
        return report_problem(state, key, text, "critical", at, like=report), trend
    state = clear_problem(state, key, at, f"less urgent: {text}")
    if turned:
        state = tell(state, "insights", text, at, subject=key)
    insight = Insight(text=text, severity="warning", at=at, source=LIBRARY)
    return keep_owned(state, "insights", key, insight), trend


def _roughly(seconds: float) -> str:
    if seconds >= 55 * 60:
        return f"{round(seconds / HOUR)}h"
    return f"{5 * round(seconds / 300) or max(1, round(seconds / 60))}m"
