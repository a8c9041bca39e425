"""The weather where each user is, from an Open-Meteo-compatible URL that learns only the area."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from ambient_awareness.actors.location.geometry import Point
from ambient_awareness.actors.location.locator import Locator
from ambient_awareness.actors.sources.base import Context, LiveSource
from ambient_awareness.config.tables import WeatherService
from ambient_awareness.events import Event, LocalWeather
from ambient_awareness.events.frozen import evolve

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
        super().__init__("location:weather", every)
        self._locator, self._service = locator, service
        self._answers: dict[Point, tuple[float, LocalWeather | str]] = {}  # Each with its expiry.
        self._client: Client | None = None
        self._was_answered = False

    def poll(self, context: Context) -> Iterator[Event]:
        from ambient_awareness.actors.runtime.http import Client

        self._client = client = Client(keep=_MAX_REPLY)
        now, areas = context.now(), self._locator.areas()
        self._answers = answers = {  # One that lasts too long is from before a step of the clock.
            area: each for area, each in self._answers.items() if 0 < each[0] - now <= FRESH_SECONDS
        }
        unknown = [area for area in dict.fromkeys(areas.values()) if area not in answers]
        asking = unknown[:_REQUESTS_A_POLL]
        for area in asking:
            answer = self._ask(client, area, now)
            # A failure stands for minutes, so it is confirmed, in place of the last request.
            if isinstance(answer, str) and self._was_answered:
                del asking[_REQUESTS_A_POLL - 1 :]
                answer = self._ask(client, area, now)
            if client.aborted.is_set():
                return
            self._was_answered = not isinstance(answer, str)
            answers[area] = now + (RETRY_SECONDS if type(answer) is str else FRESH_SECONDS), answer
        users, failure = context.state().users, None
        for user, area in areas.items():
            known = answers[area][1] if area in answers else None
            if isinstance(known, str):
                failure = known
            elif known and user in users:
                report = evolve(known, user=user, source=self.name)
                if report != users[user].weather:
                    yield report
        if failure:
            raise NoWeather(failure)

    def _ask(self, client: "Client", area: Point, now: float) -> LocalWeather | str:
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
