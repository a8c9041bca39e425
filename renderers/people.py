"""The lines that come from a user's position: when to leave, the weather, and their habits."""

from collections.abc import Iterator

from ambient_awareness.events import DepartureAdvised
from ambient_awareness.renderers.clock import local
from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import Line, Slot, joined
from ambient_awareness.renderers.profiles import Audience
from ambient_awareness.state import State
from ambient_awareness.state.core.exchanges import Exchange, Exchanges
from ambient_awareness.state.core.users import NOBODY
from ambient_awareness.state.durations import HOUR
from ambient_awareness.state.people.commitments import names_another


def quoted_by(state: State, user: str) -> tuple[Exchange, ...]:
    exchanges: Exchanges = state.users.get(user, NOBODY).exchanges
    return exchanges[-2:]


def recent_lines(state: State, audience: Audience) -> Iterator[Line]:
    quoted = quoted_by(state, audience.user or "")
    if topics := [topic for each in quoted if (topic := clean(each.text, 60))]:
        yield Line("recent", "Recent", joined(topics))


RECENT = Slot("recent", recent_lines, priority=40, varies="for_users")  # It follows the news.


_WEATHER_LASTS = 2 * HOUR


def departure_for(state: State, audience: Audience) -> DepartureAdvised | None:
    """A customer is not advised of everyone's commitments, which they may not see."""
    advice: DepartureAdvised | None = state.users.get(audience.user or "", NOBODY).departure
    if not (advice and audience.profile.only_own):
        return advice
    return None if names_another(advice, state.commitments.of(advice.user).values()) else advice


def departure_lines(state: State, audience: Audience) -> Iterator[Line]:
    name, advice = audience.user, departure_for(state, audience)
    if name and advice and state.now < advice.arrive_at:
        leave, arrive = local(state, name, advice.leave_at), local(state, name, advice.arrive_at)
        place = clean(advice.place, 40)
        why = f"for {clean(advice.title, 40)}" if advice.title else "as usual"
        yield Line(
            "departure",
            "Departure",
            f"leave by about {leave:%H:%M} to reach {place} at {arrive:%H:%M} {why} "
            f"(estimate: {advice.km} km in a straight line at {advice.kmh:g} km/h)",
            reports=[advice],
        )


def weather_lines(state: State, audience: Audience) -> Iterator[Line]:
    weather = state.users.get(audience.user or "", NOBODY).weather
    if weather and state.now - (weather.at or 0) < _WEATHER_LASTS:
        parts = [f"{round(weather.celsius)}°C", weather.sky and clean(weather.sky, 40)]
        yield Line("local_weather", "Weather", joined(parts, ", "), reports=[weather])


def habits_lines(state: State, audience: Audience) -> Iterator[Line]:
    habits = state.users.get(audience.user or "", NOBODY).habits
    if items := [text for each in habits if (text := clean(each, 120))]:
        yield Line("habits", "Habits", items=items, separator="; ")


SLOTS = [
    Slot("departure", departure_lines, place=40, priority=84, urgent=True, varies="for_users"),
    Slot("local_weather", weather_lines, place=50, priority=28, varies="for_users"),
    Slot("habits", habits_lines, place=62, priority=18, varies="for_users"),
]
