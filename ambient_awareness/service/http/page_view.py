"""All that the live page shows, as one bounded answer. A page that asks again needs no stream."""

from itertools import islice
from typing import NamedTuple

from ambient_awareness.actors.status import SourceStatus, Status
from ambient_awareness.api.awareness import Awareness
from ambient_awareness.api.stored import page_for
from ambient_awareness.events import UserErased
from ambient_awareness.events.base import RESTORED, owner_of
from ambient_awareness.renderers.profiles import PROFILES
from ambient_awareness.renderers.tokens import count_tokens
from ambient_awareness.scenarios.pages import rows
from ambient_awareness.scenarios.pages.rows import Row, both_ends, name_shown
from ambient_awareness.service.http.history import History, KeptTurn
from ambient_awareness.state import State
from ambient_awareness.state.alerts.problems import has_untracked, health
from ambient_awareness.state.by_user import unscoped
from ambient_awareness.state.core.users import NOBODY
from ambient_awareness.state.people.presence import zone_of

MAX_ROWS = 50
MAX_EVENTS = 100


class Choice(NamedTuple):
    user: str
    profile: str | None
    everyone: bool  # Other users' alerts, turns and events too.
    samples: bool
    find: str  # Only alerts with this in their key or text.

    def includes(self, owner: str | None) -> bool:
        return self.everyone or owner in (None, self.user)


def view(aware: Awareness, history: History, choice: Choice) -> Row:
    erasures = history.erasures  # First, so that the page never keeps what it then had.
    briefing, status = aware.briefing(choice.user, choice.profile), aware.status()
    shown, now = briefing.reading.view, aware.engine.now()
    state, zone = shown.state, zone_of(shown.state, choice.user)
    users = [*history.users(MAX_ROWS), *islice(state.users, MAX_ROWS)]
    turns = history.turns(None if choice.everyone else choice.user)
    return {
        "run": history.run,
        "erasures": erasures,
        "running": status["running"],
        "now": now,
        "zone": zone,
        "offset": rows.utc_offset(zone, now),
        "user": name_shown(choice.user),
        "users": [each for each in dict.fromkeys(users) if each == name_shown(each)],
        "profiles": list(PROFILES),
        "health": health(state, choice.user),
        "briefing": {
            "text": briefing.text,
            "tokens": count_tokens(briefing.text),
            "ceiling": state.settings.max_tokens,
            "profile": shown.audience.profile.name,
        },
        "alerts": _alerts(state, choice),
        "turns": [_turn(aware, each) for each in turns],
        "others_have_turns": any(each != choice.user for each in history.users(2)),
        "events": _events(history, choice),
        "sources": [_source(*each) for each in status["sources"].items()],
        "faults": _faults(status),
        "load": _load(state, history),
    }


def _alerts(state: State, choice: Choice) -> Row:
    standing = rows.by_severity(state.alerts.values())
    included = [each for each in standing if choice.includes(each.user)]
    find = choice.find.casefold()
    found = [each for each in included if find in f"{each.key}\n{each.text}".casefold()]
    listed = [rows.alert_row(state, each) for each in found[:MAX_ROWS]]
    said = {each["id"] for each in listed}
    asked = [
        rows.remedy_row(slot, fix)
        for slot, fix in state.fixes.items()
        if fix.stage == "asked" and slot not in said and choice.includes(fix.user)
    ]
    said = {each["id"] for row in listed for each in row["silences"]}
    silences = [s for s in state.silences if s not in said and choice.includes(unscoped(s)[1])]
    return {
        "rows": listed,
        "total": len(found),
        "of_others": len(standing) - len(included),
        "has_untracked": has_untracked(state),
        "remedies": asked[:MAX_ROWS],
        "silences": [rows.silence_row(state, each) for each in silences[:MAX_ROWS]],
    }


def _turn(aware: Awareness, turn: KeptTurn) -> Row:
    first = turn.parts[0]
    exchanges = page_for(aware.engine, first.user).state.users.get(first.user, NOBODY).exchanges
    prompt = next((each.text for each in exchanges if each.turn == first.turn), None)
    parts = {"parts": [*map(rows.part_row, turn.parts)], "dropped": turn.dropped}
    return rows.turn_row(turn.parts, prompt) | parts


def _events(history: History, choice: Choice) -> Row:
    found = [
        (number, event)
        for number, event in history.events(with_routine=choice.samples)
        if type(event) is UserErased or choice.includes(owner_of(event))
    ]
    listed = [
        rows.event_row(event) | {"id": f"{history.run}-{n}"} for n, event in found[:MAX_EVENTS]
    ]
    return {"rows": listed, "total": len(found)}


def _source(name: str, source: SourceStatus) -> Row:
    detail = both_ends(source["error"] or source["note"] or "", 160)
    return {
        "name": name_shown(name),
        "state": source["state"],
        "age": source["age_s"],
        "detail": detail,
    }


def _faults(status: Status) -> list[Row]:
    faults = dict(islice(status["faults"].items(), MAX_ROWS))
    if status["dropped"]:
        faults["dropped"] = f"{status['dropped']:,} events were dropped in this run"
    return [{"name": name_shown(name), "text": both_ends(text)} for name, text in faults.items()]


def _load(state: State, history: History) -> list[tuple[float | None, float, float]]:
    is_current = state.load and state.load.source != RESTORED
    samples = history.load() or ([state.load] if state.load and is_current else [])
    return [(each.at, round(each.cpu, 1), round(each.ram, 1)) for each in samples]
