"""Anomalies in 30 simulated days of load: the baseline, beside the best fixed thresholds.

`python -m benchmarks.baseline` prints what the tuning seeds say of each setting.
"""

import math
import random
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from ambient_awareness.events import SystemLoad, Tick
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state import State
from ambient_awareness.state.machine import baseline
from benchmarks.measuring import Row

TUNING, HELD_OUT = range(8), range(1000, 1020)
DAYS, QUIET_DAYS = 30, 4  # Nothing is injected, or counted, in the first days.
EVERY, DAY, START = 30, 86_400, 1_767_225_600
GRACE = 600  # An alarm this soon after an anomaly has ended still belongs to it.
MEASURES = ("cpu", "ram")

Alarms = list[tuple[str, float]]


class Injected(NamedTuple):
    measure: str
    start: float
    end: float
    size: float


class Month(NamedTuple):
    samples: list[tuple[float, float, float]]
    injected: list[Injected]


class Score(NamedTuple):
    found: int
    injected: int
    false: int
    weeks: float

    @property
    def recall(self) -> float:
        return self.found / self.injected

    @property
    def false_a_week(self) -> float:
        return self.false / self.weeks


@cache
def month(seed: int) -> Month:
    """One machine: a working day of varying weight, a nightly job, slow noise and short spikes.

    Every other day, CPU gains 25 to 50 points or RAM 12 to 25, for 30 to 120 minutes.
    """
    rng = random.Random(seed)
    idle, busy, noise = rng.uniform(5, 15), rng.uniform(25, 45), rng.uniform(3, 5)
    resident, job_hour = rng.uniform(30, 50), rng.uniform(1, 4)
    injected = []
    for day in range(QUIET_DAYS, DAYS, 2):
        start, measure = START + (day + rng.random()) * DAY, rng.choice(MEASURES)
        size = rng.uniform(25, 50) if measure == "cpu" else rng.uniform(12, 25)
        injected.append(Injected(measure, start, start + rng.uniform(1800, 7200), size))
    samples, cpu_drift, ram_drift, spike_ends = [], 0.0, 0.0, 0.0
    for day in range(DAYS):
        weight, job = rng.gauss(1, 0.1), job_hour + rng.uniform(-0.1, 0.1)
        job_ends = job + rng.uniform(0.6, 0.9)
        for second in range(0, DAY, EVERY):
            at, hour = float(START + day * DAY + second), second / 3600
            work = weight * max(0.0, math.sin(math.pi * (hour - 7) / 13))
            cpu_drift = 0.97 * cpu_drift + rng.gauss(0, noise * 0.243)  # Lasts about 15 minutes.
            ram_drift = 0.995 * ram_drift + rng.gauss(0, 0.15)  # About 100 minutes.
            if rng.random() < 8 * EVERY / DAY:
                spike_ends = at + rng.uniform(30, 240)
            in_job = job <= hour < job_ends
            cpu = idle + busy * work + 45 * in_job + 50 * (at < spike_ends)
            cpu += cpu_drift + rng.gauss(0, 3)
            ram = resident + 12 * work + 10 * in_job + ram_drift + rng.gauss(0, 0.3)
            for each in injected[max(0, (day - QUIET_DAYS) // 2) :][:1]:
                if each.start <= at < each.end:
                    cpu += each.size * (each.measure == "cpu")
                    ram += each.size * (each.measure == "ram")
            samples.append((at, min(100.0, max(0.0, cpu)), min(100.0, max(0.0, ram))))
    return Month(samples, injected)


def learned_alarms(seed: int) -> Alarms:
    """Runs the fold's own tick handler, without those of other subjects."""
    state, load, tick = State(), SystemLoad(cpu=0, ram=0), Tick()
    alarms: Alarms = []
    for at, cpu, ram in month(seed).samples:
        told = state.news_number
        state = evolve(state, now=at, load=evolve(load, at=at, cpu=cpu, ram=ram))
        state = baseline._sample(state, tick, at)
        if state.news_number > told:
            alarms += [(each.subject[-3:], at) for each in state.news if each.number > told]
    return alarms


@cache
def _steps(seed: int) -> list[tuple[float, float, float]]:
    """The five-minute means that the baseline sees, so that a threshold is as safe from spikes."""
    samples, size = month(seed).samples, baseline.STEP // EVERY
    steps = (list(zip(*samples[i : i + size], strict=True)) for i in range(0, len(samples), size))
    return [(at[-1] + EVERY, sum(cpu) / size, sum(ram) / size) for at, cpu, ram in steps]


def fixed_alarms(seed: int, measure: str, limit: float, run: int) -> Alarms:
    """`run` steps in a row over the limit; it ends after as many 5 points under it."""
    alarms, high, count, column = [], False, 0, 1 + MEASURES.index(measure)
    for step in _steps(seed):
        count = count + 1 if (step[column] < limit - 5 if high else step[column] > limit) else 0
        if count == run:
            high, count = not high, 0
            alarms += [(measure, step[0])] * high
    return alarms


def score(alarms_of: Callable[[int], Alarms], seeds: Iterable[int]) -> Score:
    found = injected = false = months = 0
    for seed in seeds:
        truth, hit = month(seed).injected, set()
        for measure, at in alarms_of(seed):
            causes = {e for e in truth if e.measure == measure and e.start <= at <= e.end + GRACE}
            hit |= causes
            false += not causes and at >= START + QUIET_DAYS * DAY
        found, injected, months = found + len(hit), injected + len(truth), months + 1
    return Score(found, injected, false, months * (DAYS - QUIET_DAYS) / 7)


def best_fixed() -> list[tuple[str, float, int]]:
    """The limit and duration for each measure that find most, within one false alarm a week."""

    def tried(measure: str) -> Iterator[tuple[Score, tuple[str, float, int]]]:
        for rule in product([measure], range(40, 101, 2), (1, 2, 3, 4, 6, 9, 12)):
            yield score(lambda seed: fixed_alarms(seed, *rule), TUNING), rule  # noqa: B023

    pairs = product(*map(tried, MEASURES))
    allowed = ((a, b) for a, b in pairs if a[0].false_a_week + b[0].false_a_week <= 1)
    best = max(
        allowed, key=lambda p: (p[0][0].found + p[1][0].found, -p[0][0].false - p[1][0].false)
    )
    return [rule for _, rule in best]


def run(scratch: Path) -> Iterator[Row]:
    rules = best_fixed()
    ours = score(learned_alarms, HELD_OUT)
    fixed = score(lambda seed: [a for rule in rules for a in fixed_alarms(seed, *rule)], HELD_OUT)
    name = ", ".join(f"{what.upper()} > {limit}% for {5 * steps}m" for what, limit, steps in rules)
    missed, false = f"Anomalies missed, of {ours.injected}", "False anomalies"
    yield Row(missed, 100 - 100 * ours.recall, "1 in 10", 10, 1, "%")
    yield Row(missed, 100 - 100 * ours.recall, name, 100 - 100 * fixed.recall, unit="%")
    yield Row(false, ours.false_a_week, "one a week", 1, 1, "a week")
    yield Row(false, ours.false_a_week, name, fixed.false_a_week, unit="a week")


if __name__ == "__main__":
    for unusual, steps in product((3.0, 3.5, 4.0), (3, 4)):
        with patch.multiple(baseline, UNUSUAL=unusual, RUN=steps):
            each = score(learned_alarms, TUNING)
        print(f"UNUSUAL={unusual} RUN={steps}: {each.recall:.1%}, {each.false_a_week:.2f} a week")
