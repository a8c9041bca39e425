"""All that is kept of one user's places, how a heartbeat changes it, and its form in a store."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import astuple, dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from ambient_awareness.actors.location.gazetteer import Town
from ambient_awareness.actors.location.geometry import Point
from ambient_awareness.actors.location.habits import Habit, habits_in
from ambient_awareness.actors.location.visits import MAX_VISITS, Visit, with_fix
from ambient_awareness.events import Heartbeat
from ambient_awareness.events.fields import offset_of, zone_named

SAME_TIME = 1.0  # Stamps of threads and of replicas differ by less, as the fold also assumes.
_REST = ""  # The key of all but the visits, which no user can have as a name.
_DAMAGE = (ValueError, TypeError, AttributeError, KeyError)


class Position(NamedTuple):
    """What a heartbeat's coordinates have been found to be."""

    point: Point
    name: str
    named: bool  # By the config.
    town: Town | None


@dataclass(frozen=True, repr=False)
class Trail:
    visits: tuple[Visit, ...] = ()
    point: Point | None = None  # The last position, where a visit has the mean of several.
    zone: str | None = None  # That of the last town.
    told: Mapping[str, str] = field(default_factory=dict)  # The app's own zone and locale.

    def __bool__(self) -> bool:
        return bool(self.visits or self.told)

    @property
    def fix(self) -> Visit | None:
        return replace(self.visits[-1], point=self.point) if self.point and self.visits else None

    @cached_property
    def habits(self) -> tuple[Habit, ...]:
        return habits_in(self.visits)

    def after(
        self, beat: Heartbeat, position: Position | None, now: float, usual_zone: str | None
    ) -> tuple["Trail", dict[str, str] | None]:
        """With what the town says of zone and locale, if this is now the user's position."""
        if position is None:
            return replace(self, told={**self.told, **told_by(beat)}), None
        # After the clock was set back, later visits would make each new position seem late.
        visits = tuple(each for each in self.visits if each.end <= now + SAME_TIME)
        at, town = beat.at or 0.0, position.town
        if visits and at + SAME_TIME < visits[-1].end:
            return self, None
        at = max(at, visits[-1].end) if visits else at
        has_travelled = town and self.zone not in (None, town.zone)
        told = {**({} if has_travelled else self.told), **told_by(beat)}
        guessed = {k: v for k, v in _guesses(town, beat, at).items() if k not in told}
        offset = _offset(beat, at, (told | guessed).get("timezone") or usual_zone or "UTC")
        fix = Visit(position.point, position.name, position.named, offset, at, at)
        trail = Trail(with_fix(visits, fix), fix.point, town.zone if town else self.zone, told)
        return trail, guessed

    def since(self, limit: float) -> "Trail":
        """Without the visits that ended before then."""
        kept = tuple(each for each in self.visits if each.end >= limit)
        if len(kept) == len(self.visits):
            return self
        return replace(self, visits=kept) if kept else Trail(told=self.told)


def told_by(beat: Heartbeat) -> dict[str, str]:
    return {name: value for name in ("timezone", "locale") if (value := getattr(beat, name))}


def _guesses(town: Town | None, beat: Heartbeat, at: float) -> dict[str, str]:
    """The town's locale, and its zone unless the client's clock disagrees."""
    guesses = {"locale": town.locale} if town and town.locale else {}
    if town:
        with suppress(ValueError):  # A zone that is newer than this machine's database.
            offset = offset_of(datetime.fromtimestamp(at, zone_named(town.zone)))
            if not beat.local_time or offset == offset_of(datetime.fromisoformat(beat.local_time)):
                guesses["timezone"] = town.zone
    return guesses


def _offset(beat: Heartbeat, at: float, zone: str) -> float:
    local = datetime.fromisoformat(beat.local_time) if beat.local_time else None
    with suppress(ValueError):  # Another replica may know more zones.
        local = local or datetime.fromtimestamp(at, zone_named(zone))
    return ahead.total_seconds() if local and (ahead := local.utcoffset()) else 0.0


def dump_trail(user: str, trail: Trail) -> str:
    data: dict[str, Any] = {user: [astuple(each) for each in trail.visits]}
    if trail.point or trail.zone or trail.told:
        point = trail.point and astuple(trail.point)
        data[_REST] = {"point": point, "zone": trail.zone, "told": trail.told}
    return json.dumps(data)


def load_trails(stored: str | bytes) -> dict[str, Trail]:
    """By user. No error repeats what is stored: a damaged trail is left out, and learned again."""
    trails = {}
    with suppress(*_DAMAGE):
        data = dict(json.loads(stored).items())
        rest = data.pop(_REST, {})
        for user, rows in data.items():
            with suppress(*_DAMAGE):
                trails[user] = _trail_from(rows, rest)
    return trails


def load_trail(user: str, stored: str | bytes) -> Trail:
    return load_trails(stored).get(user, Trail())


def _trail_from(rows: Any, rest: Any) -> Trail:
    visits = tuple(
        Visit(_point(at), str(name), bool(named), float(offset), float(start), float(end), int(n))
        for at, name, named, offset, start, end, n in rows[-MAX_VISITS:]
    )
    point = _point(rest["point"]) if rest.get("point") else None
    told = {name: str(each) for name, each in rest.get("told", {}).items()}
    return Trail(visits, point, rest.get("zone"), told)


def _point(pair: Any) -> Point:
    return Point(*map(float, pair))
