"""Whether a level rises steadily, and how fast. Medians and `+ - * /` only."""

from itertools import pairwise
from statistics import median
from typing import NamedTuple

from ambient_awareness.events.fields import Instant

POINTS = 20
QUARTER = POINTS // 4
LONGEST_GAP = 5  # Intervals. What came before a longer gap is forgotten.
EVENNESS = 3  # The steepest part of a trend is at most this many times the flattest.
CLEARANCE = 3  # Each quarter rises by this many times the noise.


class Point(NamedTuple):
    at: Instant
    level: float


Points = tuple[Point, ...]


def extended(points: Points, point: Point, interval: float) -> Points:
    """Each interval keeps its lowest point, so spikes and quick teeth leave no trace.

    The last is that of the interval in progress.
    """
    if not points or not 0 <= point.at - points[-1].at <= (LONGEST_GAP + 1) * interval:
        return (point,)
    if point.at // interval != points[-1].at // interval:
        return (*points[-POINTS:], point)
    return (*points[:-1], point) if point.level < points[-1].level else points


def is_full(points: Points) -> bool:
    return len(points) > POINTS


def rise(points: Points, level: float) -> float | None:
    """The rise per second, if every quarter of the window is clearly above the one before.

    A single step lifts only one of them. `level` is the latest sample, which must not have fallen.
    """
    if not is_full(points):
        return None
    quarters = [points[start : start + QUARTER] for start in range(0, POINTS, QUARTER)]
    middles = [
        Point(each[QUARTER // 2].at, median(point.level for point in each)) for each in quarters
    ]
    slopes = [(b.level - a.level) / (b.at - a.at) for a, b in pairwise(middles)]
    first, last = middles[0], middles[-1]
    if not 0 < max(slopes) <= EVENNESS * min(slopes) or level < last.level:
        return None
    slope = (last.level - first.level) / (last.at - first.at)
    offsets = [point.level - slope * (point.at - first.at) for point in points[:POINTS]]
    middle = median(offsets)
    noise = median(abs(offset - middle) for offset in offsets)
    least = min(b.level - a.level for a, b in pairwise(middles))
    return slope if least > CLEARANCE * noise else None


def still_rising(points: Points, level: float) -> float | None:
    """The lesser rise per second between the last three quarters, if none overlaps the next.

    Unlike `rise`, this holds through a change of pace.
    """
    if not is_full(points):
        return None
    slopes = []
    for start in (QUARTER, 2 * QUARTER):
        middle = start + QUARTER
        before, after = points[start:middle], points[middle : middle + QUARTER]
        if not max(p.level for p in before) < min(p.level for p in after) <= level:
            return None
        gain = median(p.level for p in after) - median(p.level for p in before)
        slopes.append(gain / (after[QUARTER // 2].at - before[QUARTER // 2].at))
    return min(slopes)
