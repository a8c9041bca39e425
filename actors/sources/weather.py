"""The weather where each user is, from an Open-Meteo-compatible URL that learns only the area."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from ambient_awareness.actors.location.geometry import Point
from ambient_awareness.actors.location.locator import Locator
from ambient_awareness.actors.location.trails import Look
from ambient_awareness.actors.location.visits import LONGEST_SILENCE
from ambient_awareness.actors.sources.base import Context, LiveSource
from ambient_awareness.config.tables import WeatherService
from ambient_awareness.events import Event, LocalWeather
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state.people.presence import WEATHER_SOURCE

if TYPE_CHECKING:
    from ambient_awareness.actors.runtime.http import Client

FRESH_SECONDS = 1800
RETRY_SECONDS = 300
_REQUESTS_A_POLL = 4
_MAX_REPLY = 1 << 16
_WMO_CODES = {
    "clear": (0,),
    "mainly clear": (1,),
    "partly cloudy": (2,),
    "overcast": (3,),
    "fog": (45, 48),
    "drizzle": (51, 53, 55),
    "freezing drizzle": (56, 57),
    "rain": (61, 63),
    "heavy rain": (65,),
    "freezing rain": (66, 67),
    "snow": (71, 73, 75, 77),
    "showers": (80, 81, 82),
    "snow showers": (85, 86),
    "thunderstorm": (95, 96, 99),
}


class NoWeather(Exception):
    """In our own words: a server's reply repeats the position."""


class WeatherSource(LiveSource):
    def __init__(self, locator: Locator, service: WeatherService, every: float) -> None:
        super().__init__(WEATHER_SOURCE, every)
        self._locator, self._service = locator, service
        self._answers: dict[Point, tuple[float, LocalWeather | str]] = {}  # Each with its expiry.
        self._client: Client | None = None
        self._was_answered = False
        self._requests = 0  # In this poll.

    def poll(self, context: Context) -> Iterator[Event]:
        from ambient_awareness.actors.runtime.http import Client

        self._client = client = Client(keep=_MAX_REPLY)
        now, self._requests = context.now(), 0
        self._answers = answers = {  # One that lasts too long is from before a step of the clock.
            area: each for area, each in self._answers.items() if 0 < each[0] - now <= FRESH_SECONDS
        }
        waiting: dict[Point, int] = {}  # The areas that are left for later polls, in their order.

        def look_at(look: Look) -> Event | None:
            fix = look.trail.fix
            if not fix or now - fix.end > LONGEST_SILENCE:
                look.next_at = None
                return None
            area = fix.point.coarse()
            if area not in answers and not self._learn(client, area, now):
                polls = waiting.setdefault(area, len(waiting)) // _REQUESTS_A_POLL
                look.next_at = now + polls * self.every
                return None
            look.next_at, known = answers[area]
            if isinstance(known, str):
                return None
            user = self._locator.state_with(look.user, context.state()).users.get(look.user)
            report = evolve(known, user=look.user, source=self.name)
            return report if user and report != user.weather else None

        yield from self._locator.poll("weather", now, look_at)
        failures = [each for _, each in answers.values() if isinstance(each, str)]
        if failures and not client.aborted.is_set():
            raise NoWeather(failures[-1])

    def _learn(self, client: "Client", area: Point, now: float) -> bool:
        """Whether this poll could still ask for it."""
        if self._requests >= _REQUESTS_A_POLL or client.aborted.is_set():
            return False
        answer = self._ask(client, area, now)
        if isinstance(answer, str) and self._was_answered:
            answer = self._ask(client, area, now)  # A failure stands for minutes, so confirm it.
        if client.aborted.is_set():
            return False
        self._was_answered = not isinstance(answer, str)
        lasts = FRESH_SECONDS if self._was_answered else RETRY_SECONDS
        self._answers[area] = now + lasts, answer
        return True

    def _ask(self, client: "Client", area: Point, now: float) -> LocalWeather | str:
        self._requests += 1
        parts = urlsplit(self._service.url)
        query = f"latitude={area.lat}&longitude={area.lon}&current=temperature_2m,weather_code"
        url = parts._replace(query=f"{parts.query}&{query}".lstrip("&")).geturl()
        status, detail, _, body = client.request(url, self._service.timeout)
        if status != 200:
            return detail
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            reply = json.loads(body)
            degrees, code = reply["current"]["temperature_2m"], reply["current"].get("weather_code")
            if reply.get("current_units", {}).get("temperature_2m") == "°F":
                degrees = (degrees - 32) / 1.8
            sky = next((words for words, codes in _WMO_CODES.items() if code in codes), None)
            return LocalWeather(celsius=degrees, sky=sky, at=now)
        return "not an Open-Meteo reply"

    def interrupt(self) -> None:
        if self._client:
            self._client.abort()
