"""The one holder of coordinates. The entry step hands them in, and events without them come out."""

import re
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from ambient_awareness.actors.location import departures
from ambient_awareness.actors.location.gazetteer import Town, town_at
from ambient_awareness.actors.location.geometry import Point
from ambient_awareness.actors.location.habits import Habit, habits_in
from ambient_awareness.actors.location.visit_file import (
    read_visits,
    split_old_file,
    users_with_visits,
    write_visits,
)
from ambient_awareness.actors.location.visits import KEPT_DAYS, LONGEST_SILENCE, Visit, with_fix
from ambient_awareness.config.loading import Config
from ambient_awareness.config.tables import Place
from ambient_awareness.events import Event, Heartbeat, PlaceHabits
from ambient_awareness.events.base import LIBRARY
from ambient_awareness.events.fields import offset_of, zone_named
from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.masking import safe_text
from ambient_awareness.state import State
from ambient_awareness.state.durations import DAY
from ambient_awareness.state.people.retention import kept_from

NOWHERE = "an unnamed place"
_COORDINATES = re.compile(r"\d\.\d{2,}\D{1,6}\d{1,3}\.\d{2,}")


@dataclass(repr=False)
class _Trail:
    fix: Visit | None = None
    town: Town | None = None
    told: dict[str, str] = field(default_factory=dict)  # The client's own zone and locale.
    visits: tuple[Visit, ...] = ()
    is_loaded: bool = False  # Whether `visits` begin with those in the store.
    habits: tuple[Habit, ...] | None = None

    def forget_after(self, now: float) -> None:
        """After the clock was set back, these would make each new position seem late."""
        if self.fix and self.fix.end > now:
            self.fix = None
        while self.visits and self.visits[-1].end > now:
            self.visits = self.visits[:-1]


class Locator:
    """Any thread. `on_first_fix` is called once, when coordinates first arrive."""

    def __init__(
        self,
        config: Config,
        now: Callable[[], float],
        folder: Path | None = None,
        on_first_fix: Callable[[], None] = lambda: None,
    ) -> None:
        self.in_use = False
        self._config, self._now, self._folder = config, now, folder
        self._on_first_fix = on_first_fix
        self._trails: dict[str, _Trail] = {}
        self._unsaved: dict[str, _Trail] = {}
        self._studied: str | None = None  # Whose habits are being found, unless they are erased.
        self._kept_from = 0.0
        self._lock, self._saving = threading.Lock(), threading.Lock()

    def locate(self, beat: Heartbeat) -> Heartbeat:
        """The stamped heartbeat with a name in place of its coordinates."""
        if beat.place and _COORDINATES.search(beat.place):
            beat = evolve(beat, place=None if beat.lat is not None else NOWHERE)
        told = {name: value for name in ("timezone", "locale") if (value := getattr(beat, name))}
        if beat.lat is None or beat.lon is None:
            if told:
                with self._lock:
                    self._trail(beat.user).told |= told
            return beat
        point, at = Point(beat.lat, beat.lon), beat.at or 0.0
        town, own = town_at(point), self._named(beat.user, point)
        name = own or beat.place or (f"{town.name}, {town.country}" if town else NOWHERE)
        with self._lock:
            trail = self._trail(beat.user)
            with suppress(OSError):  # Saving tries again, and reports it.
                self._load(beat.user, trail)
            trail.forget_after(self._now() + 1)
            if trail.fix and at < trail.fix.end:  # A late report of where they no longer are.
                return evolve(beat, lat=None, lon=None, place=trail.fix.name)
            if town and trail.town and town.zone != trail.town.zone:
                trail.told = {}
            trail.told |= told
            trail.town = town or trail.town
            guessed = {k: v for k, v in _guesses(town, beat, at).items() if k not in trail.told}
            zone = (trail.told | guessed).get("timezone") or self._config.timezone or "UTC"
            moment = datetime.fromtimestamp(at, zone_named(zone))
            local = datetime.fromisoformat(beat.local_time) if beat.local_time else moment
            offset = ahead.total_seconds() if (ahead := local.utcoffset()) else 0.0
            trail.fix = Visit(point, safe_text(name, 200), own is not None, offset, at, at)
            if not trail.visits or at >= trail.visits[-1].end:
                trail.visits = with_fix(trail.visits, trail.fix)
            is_first, self.in_use = not self.in_use, True
            self._note_unsaved(beat.user, trail)
        if is_first:
            self._on_first_fix()
        return evolve(beat, lat=None, lon=None, place=name, **guessed)

    def coordinates(self, user: str) -> tuple[float, float] | None:
        with self._lock:
            trail = self._trails.get(user)
        return (fix.point.lat, fix.point.lon) if trail and (fix := trail.fix) else None

    def areas(self) -> dict[str, Point]:
        """Where each user was lately, to about 10 km."""
        since = self._now() - LONGEST_SILENCE
        return {
            user: trail.fix.point.coarse()
            for user, trail in self._all()
            if trail.fix and trail.fix.end >= since
        }

    def _everyone(self) -> Iterable[str]:
        self.save()
        stored = users_with_visits(self._folder, self._config.max_users) if self._folder else ()
        return dict.fromkeys([*(user for user, t in self._all() if t.visits), *stored])

    def _loaded(self, user: str) -> _Trail:
        """Under the lock. Visits of someone who has not been heard from are not kept in memory."""
        trail = self._trails.get(user) or _Trail()
        self._load(user, trail)
        return trail

    def find_patterns(self) -> Iterator[Event]:
        """The habits of each user who has visits."""
        for user in self._everyone():
            with self._lock:
                trail, self._studied = self._loaded(user), user
            trail.habits = habits = habits_in(trail.visits)
            if trail.visits and self._studied == user:
                yield PlaceHabits(user=user, habits=tuple(map(str, habits)), source=LIBRARY)
        self._studied = None

    def has_aged(self, state: State) -> bool:
        return bool(self.in_use or self._folder) and _kept_from(state) != self._kept_from

    def expire(self, state: State) -> Iterator[Event]:
        """Forget old visits, and the habits of those who then have none."""
        limit = _kept_from(state)
        for user in self._everyone():
            with self._lock:
                trail = self._loaded(user)
                kept = tuple(each for each in trail.visits if each.end >= limit)
                if len(kept) == len(trail.visits):
                    continue
                trail.visits, trail.habits = kept, None
                trail.fix = trail.fix if kept else None
                self._note_unsaved(user, trail)
            self.save()
            if not kept and user in state.users and state.users[user].habits:
                yield PlaceHabits(user=user, source=LIBRARY)
        self._kept_from = limit

    def advise(self, state: State) -> list[Event]:
        """The departure advisories that begin or end now."""
        now, events = self._now(), []
        for user, trail in self._all():
            known = state.users.get(user)
            if not (trail.fix and known and (state.commitments or known.habits or known.departure)):
                continue
            if trail.habits is None and known.habits:  # After a restart.
                trail.habits = habits_in(trail.visits)
            places = {name: Point(each.lat, each.lon) for name, each in self._places(user).items()}
            ahead = departures.commitments(state, user, places)
            ahead += departures.usual(state, user, trail.habits or (), now)
            kmh = self._config.travel_kmh
            if event := departures.advise(state, user, trail.fix, ahead, kmh, now):
                events.append(event)
        return events

    def open(self) -> None:
        """Once the store is held. An `emit` then reads one user's visits at most."""
        if self._folder:
            with self._lock:
                split_old_file(self._folder)

    def erase(self, user: str) -> None:
        """Forget a user's position and visits, on disk too."""
        self.open()
        with self._lock:
            self._trails.pop(user, None)
            if self._studied == user:
                self._studied = None
            self._note_unsaved(user, _Trail(is_loaded=True))
        self.save()

    def save(self) -> None:
        """When it returns, every visit so far is on disk, whichever thread wrote it."""
        with self._saving:
            if not (self._folder and self._unsaved and self._folder.is_dir()):
                return
            for user in list(self._unsaved):
                with self._lock:
                    trail = self._unsaved[user]
                    self._load(user, trail)
                    visits = trail.visits
                write_visits(self._folder, user, visits)
                with self._lock:
                    if self._unsaved[user].visits is visits:
                        del self._unsaved[user]

    def _note_unsaved(self, user: str, trail: _Trail) -> None:
        if self._folder:
            self._unsaved[user] = trail

    def _load(self, user: str, trail: _Trail) -> None:
        """Under the lock."""
        if self._folder and not trail.is_loaded:
            split_old_file(self._folder)
            waiting = self._unsaved.get(user)
            if waiting and waiting is not trail and waiting.is_loaded:
                earlier = waiting.visits
            else:
                earlier = read_visits(self._folder, user)
            trail.visits, trail.is_loaded = earlier + trail.visits, True

    def _all(self) -> list[tuple[str, _Trail]]:
        with self._lock:
            return list(self._trails.items())

    def _trail(self, user: str) -> _Trail:
        """Under the lock. Over `max_users`, the longest silent goes."""
        trail = self._trails.pop(user) if user in self._trails else _Trail()
        self._trails[user] = trail
        if len(self._trails) > self._config.max_users:
            del self._trails[next(iter(self._trails))]
        return trail

    def _places(self, user: str) -> dict[str, Place]:
        return {
            name: each for name, each in self._config.places.items() if each.user in (None, user)
        }

    def _named(self, user: str, point: Point) -> str | None:
        """The smallest place around the point, so that a house wins over its district."""
        around = [
            (each.radius, km, name)
            for name, each in self._places(user).items()
            if (km := point.km_to(Point(each.lat, each.lon))) * 1000 <= each.radius
        ]
        return min(around)[2] if around else None


def _kept_from(state: State) -> float:
    return kept_from(state.now, min(KEPT_DAYS, state.settings.retain_days), longest_step=DAY)


def _guesses(town: Town | None, beat: Heartbeat, at: float) -> dict[str, str]:
    """The town's locale, and its zone unless the client's clock disagrees."""
    guesses = {"locale": town.locale} if town and town.locale else {}
    if town:
        with suppress(ValueError):  # A zone that is newer than this machine's database.
            offset = offset_of(datetime.fromtimestamp(at, zone_named(town.zone)))
            if not beat.local_time or offset == offset_of(datetime.fromisoformat(beat.local_time)):
                guesses["timezone"] = town.zone
    return guesses
