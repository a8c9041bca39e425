"""Turning a stream of noisy positions into a bounded list of stays."""

from dataclasses import dataclass, replace

from ambient_awareness.actors.location.geometry import Point

SAME_PLACE_KM = 0.25
SHORTEST_STAY = 600
LONGEST_SILENCE = 10 * 3600  # A phone that sleeps through the night has not moved.
KEPT_DAYS = 8 * 7
MAX_VISITS = 400
_STRAY_SECONDS = 1800


@dataclass(frozen=True, slots=True)
class Visit:
    point: Point
    name: str
    named: bool  # By the config, and not after a town.
    offset: float  # The user's, from UTC, in seconds.
    start: float
    end: float
    fixes: int = 1

    @property
    def is_stay(self) -> bool:
        return self.end - self.start >= SHORTEST_STAY

    def is_at(self, other: "Visit") -> bool:
        if self.named and other.named:
            return self.name == other.name
        return self.point.km_to(other.point) <= SAME_PLACE_KM


def with_fix(visits: tuple[Visit, ...], fix: Visit) -> tuple[Visit, ...]:
    """A fix lengthens the last stay or begins one. Passing through, or a stray fix, is not kept."""
    silence = LONGEST_SILENCE
    if visits and not visits[-1].is_stay and not visits[-1].is_at(fix):
        visits, silence = visits[:-1], _STRAY_SECONDS
    if visits and (last := visits[-1]).is_at(fix) and fix.end - last.end <= silence:
        fixes = last.fixes + 1
        point = last.point.towards(fix.point, 1 / fixes)
        name = fix.name if fix.named else last.name
        longer = replace(
            last, point=point, end=fix.end, fixes=fixes, name=name, named=last.named or fix.named
        )
        return (*visits[:-1], longer)
    return (*visits[1 - MAX_VISITS :], fix)
