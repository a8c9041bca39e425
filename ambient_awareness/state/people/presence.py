"""A user's device, time zone and place."""

from datetime import datetime

from ambient_awareness.events import Device, Heartbeat, LocalTime
from ambient_awareness.events.base import LIBRARY
from ambient_awareness.events.clipping import head
from ambient_awareness.events.fields import offset_of, zone_named
from ambient_awareness.state.core.users import NOBODY, update_user
from ambient_awareness.state.subject import FieldsOf, State, Subject

WEATHER_SOURCE = "location:weather"

SUBJECT = Subject("presence")


class Fields(FieldsOf, subject=SUBJECT):
    """None of its own: all of this is part of each `User`."""


def zone_of(state: State, user: str) -> str:
    """The user's reported zone, else the configured one, else the machine's."""
    return state.users.get(user, NOBODY).zone or state.settings.timezone or state.machine_zone


def _zone_from(state: State, user: str, local_time: str, at: float) -> str:
    """A named zone knows about daylight saving, so it stays while it agrees with the client."""
    known, offset = zone_of(state, user), offset_of(datetime.fromisoformat(local_time))
    return known if offset_of(datetime.fromtimestamp(at, zone_named(known))) == offset else offset


@SUBJECT.folds(Heartbeat)
def _heartbeat(state: State, event: Heartbeat, at: float) -> State:
    if event.source == LIBRARY:
        return _from_their_town(state, event)
    zone = event.timezone
    if zone is None and event.local_time:
        zone = _zone_from(state, event.user, event.local_time, at)
    told = {"device": event.device_class, "locale": event.locale, "place": event.place}
    changes = {k: head(str(value), 200) for k, value in (told | {"zone": zone}).items() if value}
    return _seen(state, event.user, at, changes)


def _from_their_town(state: State, event: Heartbeat) -> State:
    """It follows the app's own, so it is no sign of life, and brings no erased user back."""
    said = {"zone": event.timezone, "locale": event.locale}
    changes = {name: value for name, value in said.items() if value}
    return update_user(state, event.user, **changes) if event.user in state.users else state


@SUBJECT.folds(Device)
def _device(state: State, event: Device, at: float) -> State:
    return _seen(state, event.user, at, {"device": head(event.device_class, 200)})


@SUBJECT.folds(LocalTime)
def _local_time(state: State, event: LocalTime, at: float) -> State:
    return _seen(
        state, event.user, at, {"zone": _zone_from(state, event.user, event.local_time, at)}
    )


def _seen(state: State, name: str, at: float, told: dict[str, str]) -> State:
    """A late report only adds what no later one has said. Stamps of threads differ by less."""
    user = state.users.get(name, NOBODY)
    if at + 1 < (user.seen_at or 0) and not state.is_first_release:
        is_newest_place = at >= (user.placed_at or 0)
        told = {
            field: value
            for field, value in told.items()
            if getattr(user, field) is None or (field == "place" and is_newest_place)
        }
    placed: dict[str, object] = {"placed_at": at} if "place" in told else {}
    has_moved = told.get("place", user.place) != user.place
    if has_moved and user.weather and user.weather.source == WEATHER_SOURCE:
        placed["weather"] = None  # It is that of where they were.
    return update_user(state, name, seen_at=max(at, user.seen_at or 0), **told, **placed)
