"""The `User:` line and the telemetry block: a user's device, place and next commitment."""

from collections.abc import Iterator

from ambient_awareness.events.fields import DEFAULT_USER
from ambient_awareness.renderers.clock import date_and_time, local, local_time
from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import Line, Slot, first_of, joined
from ambient_awareness.renderers.profiles import Audience
from ambient_awareness.state import State
from ambient_awareness.state.core.users import NOBODY, User
from ambient_awareness.state.durations import HOUR, duration

AWAY_AFTER = 300
_NEVER = 2**36
_PLACE_HOLDS = HOUR


def _ago(now: float, then: float) -> str:
    return f"{duration(now // 1 - then // 1)} ago"


def _device(user: User, now: float) -> str | None:
    if not user.device or user.seen_at is None:
        return None
    return f"{clean(user.device, 30)}, last seen {_ago(now, user.seen_at)}"


def _place(user: User, now: float) -> str | None:
    if user.place and user.placed_at is not None and now - user.placed_at >= _PLACE_HOLDS:
        return f"{clean(user.place)} (as of {_ago(now, user.placed_at)})"
    return user.place and clean(user.place)


def telemetry(state: State, name: str, now: float) -> str:
    user = state.users.get(name, NOBODY)
    spoke = None if user.spoke_at is None else f"last_user_message: {_ago(now, user.spoke_at)}"
    groups = {
        "device": _device(user, now),
        "timing": joined([f"local_time: {local_time(state, name, now)}", spoke], ", "),
        "location_name": _place(user, now),
    }
    return "\n".join(f"- {title}: {text}" for title, text in groups.items() if text)


def user_lines(state: State, audience: Audience) -> Iterator[Line]:
    if not (name := audience.user):
        return
    user, owner = state.users.get(name, NOBODY), state.settings.owner
    if audience.profile.only_own:
        owner = None
    who = owner and clean(owner, 40)
    if owner and name.casefold() not in (DEFAULT_USER, owner.casefold()):
        who = f"{clean(name, 40)} (owner: {who})"
    place = _place(user, state.now)
    away = None
    if user.spoke_at is not None and state.now - user.spoke_at >= AWAY_AFTER:
        away = f"away {duration(state.now - user.spoke_at)}"
    coming = sorted(
        {
            (e.starts_at, e.title, e.place): e  # Once, though it is in two calendars.
            for e in state.commitments.visible_to(name)
            if audience.sees(e) and e.starts_at > state.now and not e.all_day
        }.values(),
        key=lambda each: (each.starts_at, each.title, each.place or ""),
    )
    # After the next one, only those with an id, which a host gives to keep several apart.
    listed = [*coming[:1], *(each for each in coming[1:3] if each.id)]
    ahead = [(each.starts_at, each.title, each.place) for each in listed]
    said = [
        clean(title, 40)
        + (f" at {clean(where, 40)}" if where else "")
        + f" in {duration(at - state.now)}"
        + (f" ({date_and_time(local(state, name, at))})" if audience.profile.is_plain else "")
        for at, title, where in ahead
    ]
    upcoming = f"next: {first_of(said, len(coming), ', then ')}" if coming else None
    more = len(coming) - len(listed)
    if text := joined([who, _device(user, state.now), place, away, upcoming]):
        gist = repr(
            (
                who,
                user.device,
                place and place.partition(" (as of")[:2],
                away and user.spoke_at,
                [*ahead, more] if more else ahead,
            )
        )
        # While they keep being seen, the age is jitter. Their return after an absence is not.
        seen = int(user.seen_at or 0)
        until = seen + 2 if state.now - seen >= AWAY_AFTER else _NEVER
        yield Line("user", "User", text, gist=gist, origins=((seen, until),) if user.device else ())


SLOTS = [Slot("user", user_lines, place=30, priority=85, varies="for_users")]
