"""All that the live page shows, as one bounded answer. A page that asks again needs no stream."""

from itertools import islice
from typing import NamedTuple

from ambient_awareness.actors.status import SourceStatus, Status
from ambient_awareness.api.awareness import Awareness
from ambient_awareness.api.stored import page_for
from ambient_awareness.events import UserErased
from ambient_awareness.events.base import RESTORED, owner_of
from ambient_awareness.events.fields import UNNAMED
from ambient_awareness.renderers.profiles import PROFILES
from ambient_awareness.scenarios.pages import rows
from ambient_awareness.scenarios.pages.rows import Row, both_ends, name_shown
from ambient_awareness.service.http.history import History, KeptTurn
from ambient_awareness.service.http.page_conversations import conversation_rows
from ambient_awareness.service.http.page_evidence import evidence_rows
from ambient_awareness.state import State
from ambient_awareness.state.alerts.problems import Alert, has_untracked
from ambient_awareness.state.by_user import unscoped
from ambient_awareness.state.core.users import NOBODY
from ambient_awareness.state.people.presence import zone_of
from ambient_awareness.state.people.turns import MAX_EXCHANGE_TEXT

MAX_ROWS = 50
MAX_EVENTS = 100


class Choice(NamedTuple):
    user: str
    profile: str | None
    everyone: bool  # Other users' alerts, turns and events too.
    samples: bool
    find: str  # Only alerts with this in their key or text.
    opened: frozenset[str]  # The rows whose long texts are wanted.

    def includes(self, owner: str | None) -> bool:
        return self.everyone or owner in (None, self.user)


def view(aware: Awareness, history: History, choice: Choice) -> Row:
    erasures = history.erasures  # First, so that the page never keeps what it then had.
    briefing, status = aware.briefing(choice.user, choice.profile), aware.status()
    shown, now = briefing.reading.view, aware.engine.now()
    state, zone = shown.state, zone_of(shown.state, choice.user)
    users = [*history.users(MAX_ROWS), *islice(state.users, MAX_ROWS)]
    turns = history.turns(None if choice.everyone else choice.user)
    standing = rows.by_severity(state.alerts.values())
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
        "everyone": choice.everyone,
        "samples": choice.samples,
        "health": rows.health_with(
            state, choice.user, (each for each in standing if choice.includes(each.user))
        ),
        "briefing": rows.briefing_row(briefing.reading),
        "alerts": _alerts(aware, state, standing, choice),
        "conversations": _conversations(state, history, choice),
        "turns": [_turn(aware, each) for each in turns],
        "others_have_turns": any(each != choice.user for each in history.users(2)),
        "events": _events(history, choice),
        "sources": [_source(*each) for each in status["sources"].items()],
        "faults": _faults(status),
        "load": _load(state, history),
    }


def _alerts(aware: Awareness, state: State, standing: list[Alert], choice: Choice) -> Row:
    included = [each for each in standing if choice.includes(each.user)]
    find = choice.find.casefold()
    found = [each for each in included if find in f"{each.key}\n{each.text}".casefold()]
    listed = [rows.alert_row(state, each) for each in found[:MAX_ROWS]]
    for row, alert in zip(listed, found, strict=False):
        if f"alert {alert.slot}" in choice.opened:
            row["evidence"] = evidence_rows(aware, alert, choice.user)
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
        "unfiltered": len(included),
        "of_others": len(standing) - len(included),
        "has_untracked": has_untracked(state),
        "remedies": asked[:MAX_ROWS],
        "silences": [rows.silence_row(state, each) for each in silences[:MAX_ROWS]],
    }


def _conversations(state: State, history: History, choice: Choice) -> Row:
    """A hook names no user, so what it was told may be private to the default one."""
    user = state.settings.user_for(UNNAMED)
    workspaces = state.workspaces if choice.includes(user) else ()
    return conversation_rows(workspaces, history.erased_at(user), choice.opened)


def _turn(aware: Awareness, turn: KeptTurn) -> Row:
    first = turn.parts[0]
    exchanges = page_for(aware.engine, first.user).state.users.get(first.user, NOBODY).exchanges
    prompt = next((each.text for each in exchanges if each.turn == first.turn), None)
    if prompt and len(prompt) >= MAX_EXCHANGE_TEXT:  # Only a recording keeps the rest.
        prompt += "…"
    texts = rows.turn_texts(turn.parts, prompt)
    return rows.turn_row(turn.parts, prompt) | texts | {"dropped": turn.dropped}


def _events(history: History, choice: Choice) -> Row:
    found = [
        (number, event)
        for number, event in history.events(with_routine=choice.samples)
        if type(event) is UserErased or choice.includes(owner_of(event))
    ]
    listed = [
        rows.event_row(event) | {"id": f"{history.run}-{n}"} for n, event in found[:MAX_EVENTS]
    ]
    return {"rows": listed, "total": len(found), "has_lost": history.has_lost_events}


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
