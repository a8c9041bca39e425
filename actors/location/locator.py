"""The one holder of coordinates. The entry step hands them in, and events without them come out."""

import math
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from ambient_awareness.actors.location import departures
from ambient_awareness.actors.location.arrivals import Arrivals
from ambient_awareness.actors.location.gazetteer import town_at
from ambient_awareness.actors.location.geometry import Point
from ambient_awareness.actors.location.habits import habits_in
from ambient_awareness.actors.location.trail import SAME_TIME, Position, told_by
from ambient_awareness.actors.location.trails import BATCH, Look, MemoryTrails, Topic, Trails
from ambient_awareness.actors.location.visits import KEPT_DAYS
from ambient_awareness.actors.storage.database import StoreError
from ambient_awareness.config.loading import Config
from ambient_awareness.config.tables import Place
from ambient_awareness.events import Event, Heartbeat, PlaceHabits
from ambient_awareness.events.base import LIBRARY
from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.masking import safe_text
from ambient_awareness.state import State
from ambient_awareness.state.durations import DAY
from ambient_awareness.state.people.retention import kept_from

NOWHERE = "an unnamed place"
_COORDINATES = re.compile(r"\d\.\d{2,}\D{1,6}\d{1,3}\.\d{2,}")


class Links(NamedTuple):
    """To a live loop. A simulation has none."""

    on_first_fix: Callable[[], None] = lambda: None
    leads: Callable[[], bool] = lambda: True
    # Waits until all that has happened so far is published, and says whether it is.
    catch_up: Callable[[], bool] = lambda: True
    # The latest state with this user in it, if they exist. Raises `StoreError`.
    state_with: Callable[[str], State] | None = None
    is_erased: Callable[[str, float], bool] = lambda user, since: False


_NO_LINKS = Links()


class Locator:
    """Any thread. With a store's `trails` it holds nobody, and a `TrailWriter` does the writing."""

    def __init__(
        self,
        config: Config,
        now: Callable[[], float],
        trails: Trails | None = None,
        links: Links = _NO_LINKS,
    ) -> None:
        self.in_use = False
        self.trails, self.arrivals = trails or MemoryTrails(config), Arrivals()
        self._config, self._now, self._links = config, now, links
        self._kept_from = 0.0
        self._shared_plans: list[departures.Destination] | None = None  # As of the last advice.
        self._lock = threading.Lock()

    def locate(self, beat: Heartbeat) -> Heartbeat:
        """The stamped heartbeat with a name in place of its coordinates. It asks no store."""
        if beat.place and _COORDINATES.search(beat.place):
            beat = evolve(beat, place=None if beat.lat is not None else NOWHERE)
        position = None
        if beat.lat is not None and beat.lon is not None:
            point = Point(beat.lat, beat.lon)
            town, own = town_at(point), self._named(beat.user, point)
            name = own or beat.place or (f"{town.name}, {town.country}" if town else NOWHERE)
            position = Position(point, safe_text(name, 200), own is not None, town)
            beat = evolve(beat, lat=None, lon=None, place=safe_text(name))
        elif beat.source == LIBRARY or not (told_by(beat) or beat.local_time):
            return beat
        if isinstance(self.trails, MemoryTrails):
            beat = evolve(beat, **self.trails.add(beat, position, self._now()))
        else:
            beat = self.arrivals.add(beat, position)
        if position:
            self.note_use()
        return beat

    def note_use(self) -> None:
        with self._lock:
            is_first, self.in_use = not self.in_use, True
        if is_first:
            self._links.on_first_fix()

    def coordinates(self, user: str) -> tuple[float, float] | None:
        sender, fix = self.arrivals.sender(user), None
        with suppress(OSError, StoreError):
            fix = self.trails.read(user).fix
        is_late = sender and fix and sender.at + SAME_TIME < fix.end
        if sender and not (is_late or self._links.is_erased(user, sender.came_at)):
            return sender.point.lat, sender.point.lon
        return (fix.point.lat, fix.point.lon) if fix else None

    def find_patterns(self) -> Iterator[Event]:
        """The habits of each user who has visits, unless the state has them already."""
        links, since, count = self._links, time.time(), 0
        links.catch_up()
        for user, trail in self.trails.everyone():
            habits = tuple(map(str, habits_in(trail.visits)))
            event = PlaceHabits(user=user, habits=habits, source=LIBRARY)
            if trail.visits and self._is_news(event) and not links.is_erased(user, since):
                yield event
                if (count := count + 1) % BATCH == 0:
                    links.catch_up()  # Or many users' events would overflow the mailbox.

    def _is_news(self, event: PlaceHabits) -> bool:
        if self._links.state_with is None:
            return True
        known = self._links.state_with(event.user).users.get(event.user)
        return bool(known and known.habits != event.habits)

    def has_aged(self, state: State) -> bool:
        may_have_visits = self.in_use or not isinstance(self.trails, MemoryTrails)
        return may_have_visits and self._links.leads() and _kept_from(state) != self._kept_from

    def expire(self, state: State) -> Iterator[Event]:
        """Forget old visits, and the habits of those who then have none."""
        limit, since = _kept_from(state), time.time()
        for user in self.trails.expire(limit):
            event = PlaceHabits(user=user, source=LIBRARY)
            if self._is_news(event) and not self._links.is_erased(user, since):
                yield event
        self._kept_from = limit

    def poll(
        self, topic: Topic, by: float, look_at: Callable[[Look], Event | None]
    ) -> Iterator[Event]:
        """What `look_at` finds for each user who is due by then.

        One for whom it finds something stays due, so an event that is lost is sent again.
        """
        links, since = self._links, time.time()
        links.catch_up()
        for looks in self.trails.due(topic, by):
            is_current = links.catch_up()  # The state must have whatever made them due.
            for look in looks:
                event = look_at(look)
                if event or not is_current:
                    look.next_at = 0.0
                if event and not links.is_erased(look.user, since):
                    yield event
            self.trails.postpone(topic, looks)

    def state_with(self, user: str, published: State) -> State:
        return self._links.state_with(user) if self._links.state_with else published

    def advise(self, state: State) -> Iterator[Event]:
        """The departure advisories that begin or end now."""
        now, kmh = self._now(), self._config.travel_kmh

        def look_at(look: Look) -> Event | None:
            user, fix, theirs = look.user, look.trail.fix, self.state_with(look.user, state)
            if not (fix and (known := theirs.users.get(user))):
                look.next_at = None
                return None
            ahead = departures.commitments(theirs.commitments.visible_to(user), self._places(user))
            ahead += departures.usual(theirs, user, look.trail.habits if known.habits else (), now)
            look.next_at = departures.next_look(theirs, user, fix, ahead, kmh, now)
            return departures.advise(theirs, user, fix, ahead, kmh, now)

        # A commitment with no user is everyone's, so a change in those makes everyone due.
        shared = departures.commitments(state.commitments.of(None).values(), self._config.places)
        by = now if shared == self._shared_plans else math.inf
        yield from self.poll("departures", by, look_at)
        self._shared_plans = shared

    def erase(self, user: str) -> None:
        """A store's writer does it in its turn, when it hears of the erasure."""
        if isinstance(self.trails, MemoryTrails):
            self.trails.erase(user)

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
