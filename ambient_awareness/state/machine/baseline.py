"""The machine's own baseline: its usual CPU and RAM by local hour, and anomalies against it."""

from dataclasses import field
from datetime import datetime
from typing import NamedTuple

from ambient_awareness.events import Baseline, Insight, Tick
from ambient_awareness.events.base import LIBRARY, RESTORED
from ambient_awareness.events.fields import Instant, zone_named
from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.values import Value
from ambient_awareness.state.core.keeping import keep_owned
from ambient_awareness.state.core.news import tell
from ambient_awareness.state.durations import DAY
from ambient_awareness.state.machine.usual import Usual
from ambient_awareness.state.subject import FieldsOf, State, Subject

STEP = 300  # Samples are averaged over this many seconds.
CYCLE = DAY // STEP
FIRST_CYCLE = 3  # It is learning until it has seen this many days' worth of steps.
UNUSUAL = 3.5  # Spreads above the usual. An episode ends under half of this.
RUN = 3  # Steps in a row that begin an episode, or end it.
LONGEST_GAP = 3 * STEP  # Steps further apart than this are not in a row.


class Measure(NamedTuple):
    """`run` counts the steps in a row that disagree with `anomalous`."""

    usual: Usual = Usual()
    anomalous: bool = False
    run: int = 0


class Step(NamedTuple):
    """The sums of the samples so far, and the time of the latest."""

    at: Instant
    samples: int
    cpu: float
    ram: float


class Learned(Value):
    steps: int = 0
    cpu: Measure = field(default_factory=Measure)
    ram: Measure = field(default_factory=Measure)
    anomalies: tuple[Instant, ...] = ()  # When each episode of about the last day began.


SUBJECT = Subject("baseline", samples=["baseline"], listed=["baseline"])


class Fields(FieldsOf, subject=SUBJECT):
    baseline: Baseline | None = None  # The host's report.
    learned: Learned | None = None  # The machine's own baseline.
    learning: Step | None = None


def own_baseline(state: State) -> Baseline | None:
    """The model's report on itself, once it has a prediction error to show."""
    learned = state.learned
    if learned is None or not learned.cpu.usual.predictions:
        return None
    cycle = learned.steps // CYCLE
    trained = cycle >= FIRST_CYCLE
    return Baseline(
        cycle=cycle if trained else 0,
        loss=(learned.cpu.usual.error + learned.ram.usual.error) / 200,
        anomalies_24h=len(_of_last_day(learned.anomalies, state.now)) if trained else None,
        source=LIBRARY,
    )


def _of_last_day(times: tuple[float, ...], now: float) -> tuple[float, ...]:
    return tuple(at for at in times if 0 <= now - at < DAY)


@SUBJECT.folds(Tick)
def _sample(state: State, event: Tick, at: float) -> State:
    load, step = state.load, state.learning
    if load is None or load.at is None or (step and step.at == load.at) or load.source == RESTORED:
        return state
    if step and step.at // STEP == load.at // STEP:
        step = Step(load.at, step.samples + 1, step.cpu + load.cpu, step.ram + load.ram)
        return evolve(state, learning=step)
    if step:
        state = _learn(state, step, at, current=0 < load.at - step.at <= LONGEST_GAP)
    return evolve(state, learning=Step(load.at, 1, load.cpu, load.ram))


def _learn(state: State, step: Step, at: float, current: bool) -> State:
    """A step from before a gap is learned from, but says nothing of how things are now."""
    learned = state.learned or Learned()
    zone = zone_named(state.settings.timezone or state.machine_zone)
    hour = datetime.fromtimestamp(step.at, zone).hour
    judging = current and learned.steps >= FIRST_CYCLE * CYCLE
    anomalies = _of_last_day(learned.anomalies, at)
    measures = []
    for name, before, total in (("CPU", learned.cpu, step.cpu), ("RAM", learned.ram, step.ram)):
        value, key = total / step.samples, f"anomaly:{name.lower()}"
        after = _judged(before, before.usual.surprise(hour, value)) if judging else Measure()
        measures.append(after._replace(usual=before.usual.after(hour, value)))
        if after.anomalous and not after.run:
            usual = before.usual.hours[hour].level
            text = f"{name} unusually high: {value:.0f}%, against {usual:.0f}% for the hour"
            state = keep_owned(state, "insights", key, Insight(text=text, at=at, source=LIBRARY))
            if not before.anomalous:
                anomalies = (*anomalies, at)
                state = tell(state, "insights", text, at, subject=key)
        elif before.anomalous and not after.anomalous:
            state = evolve(state, insights=state.insights.without(key))
    return evolve(state, learned=Learned(learned.steps + 1, measures[0], measures[1], anomalies))


def _judged(measure: Measure, surprise: float) -> Measure:
    disagrees = surprise < UNUSUAL / 2 if measure.anomalous else surprise > UNUSUAL
    run = measure.run + 1 if disagrees else 0
    return Measure(measure.usual, measure.anomalous != (run == RUN), run % RUN)


@SUBJECT.folds(Baseline)
def _baseline(state: State, event: Baseline, at: float) -> State:
    return evolve(state, baseline=event)
