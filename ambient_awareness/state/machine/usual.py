"""What is usual for one measure at each hour of the day, learned a step at a time.

Only `+ - * /` are used, so the same samples give the same bytes on any machine.
"""

from typing import NamedTuple

MEMORY = 120  # Steps that an hour remembers: ten days of it.
KNOWN = 30  # Steps of an hour before it is judged: more than two days of it.
CLIP = 3.0  # Spreads. No step teaches more, so an anomaly hardly moves what is usual.
LEAST_SPREAD = 1.5  # Percentage points, or any stir on an idle machine would be an anomaly.
LOSS_MEMORY = 288


class Hour(NamedTuple):
    """`spread` is the mean absolute error of `level` as a prediction."""

    steps: int = 0
    level: float = 0.0
    spread: float = 0.0


class Usual(NamedTuple):
    """`error` is the recent mean absolute error of predictions, each made before its step."""

    hours: tuple[Hour, ...] = (Hour(),) * 24
    last: float | None = None
    predictions: int = 0
    error: float = 0.0
    spread: float = 0.0  # Over all hours: a few calm days must not make one hour touchy.

    def surprise(self, hour: int, value: float) -> float:
        """By how many spreads the value is above the usual; 0 for an hour not yet known."""
        known = self.hours[hour]
        return (value - known.level) / self._spread(known) if known.steps >= KNOWN else 0.0

    def _spread(self, known: Hour) -> float:
        return max(known.spread, self.spread, LEAST_SPREAD)

    def after(self, hour: int, value: float) -> "Usual":
        known = self.hours[hour]
        predicted = known.level if known.steps else self.last
        if predicted is None:
            return Usual(self._with(hour, Hour(1, value)), value)
        miss = lesson = value - predicted
        if known.steps >= KNOWN:
            most = CLIP * self._spread(known)
            lesson = max(-most, min(most, miss))
        steps = min(known.steps + 1, MEMORY)
        spread = known.spread + (abs(lesson) - known.spread) / steps
        predictions = min(self.predictions + 1, LOSS_MEMORY)
        return Usual(
            self._with(hour, Hour(steps, predicted + lesson / steps, spread)),
            value,
            predictions,
            self.error + (abs(miss) - self.error) / predictions,
            self.spread + (abs(lesson) - self.spread) / predictions,
        )

    def _with(self, hour: int, known: Hour) -> tuple[Hour, ...]:
        return (*self.hours[:hour], known, *self.hours[hour + 1 :])
