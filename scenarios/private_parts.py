"""What a cut stretch should hold only when it must: other users' things, and anyone's words."""

from bisect import bisect_right
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from ambient_awareness.events import Event, FilesTouched, TurnCommitted, UserMessage
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state.by_user import unscoped

LEFT_OUT = "(left out)"
_BY_NAME = ("users", "forgotten")
_TELLING = 12  # A briefing that shows a message has at least this much of its start.


def is_of_others(value: object, users: Collection[str | None]) -> bool:
    """Whether these fields, of an event or of an entry of the state, name someone else."""
    user = value.get("user") if isinstance(value, Mapping) else None
    return isinstance(user, str) and user not in users


def snapshot_for(snapshot: Mapping[str, Any], users: Collection[str | None]) -> dict[str, Any]:
    """With only the entries that are shared, or belong to these users."""

    def is_kept(name: str, key: str, entry: object) -> bool:
        owner = key if name in _BY_NAME else unscoped(key)[1]
        return (owner is None or owner in users) and not is_of_others(entry, users)

    kept = dict(snapshot)
    for name, value in snapshot.items():
        if isinstance(value, dict):
            kept[name] = {key: each for key, each in value.items() if is_kept(name, key, each)}
        elif isinstance(value, list):
            kept[name] = [each for each in value if not is_of_others(each, users)]
    return kept


def renumbered(event: Event, gone: Sequence[int]) -> Event:
    """All users' news is numbered together, so places in it move up when these numbers are gone."""

    def moved(number: int) -> int:
        return number - bisect_right(gone, number)

    if isinstance(event, TurnCommitted):
        owed = tuple((name, moved(first), moved(last)) for name, first, last in event.owed)
        interrupts = tuple(map(moved, event.interrupts))
        return evolve(event, read=moved(event.read), interrupts=interrupts, owed=owed)
    if isinstance(event, FilesTouched) and event.after:
        return evolve(event, after=moved(event.after))
    return event


def without_heard_news(
    snapshot: Mapping[str, Any], users: Collection[str | None]
) -> dict[str, Any]:
    """An item begins with its number, and a cursor with the number that it has read to."""
    known = snapshot.get("users", {})

    def unheard(news: list[list[Any]], *readers: str) -> list[list[Any]]:
        read = min(
            (known[each]["cursor"][0] if each in known else 0 for each in readers), default=0
        )
        return [item for item in news if item[0] > read]

    kept = dict(snapshot)
    if known:
        kept["users"] = {n: user | {"news": unheard(user["news"], n)} for n, user in known.items()}
    if "news" in snapshot:
        kept["news"] = unheard(snapshot["news"], *(each for each in users if each is not None))
    return kept


def without_reply(fields: dict[str, Any]) -> dict[str, Any]:
    if fields.get("kind") != TurnCommitted.kind:
        return fields
    return {name: each for name, each in fields.items() if name != "reply"}


def without_prompt(fields: dict[str, Any], shown: Mapping[str, str]) -> dict[str, Any]:
    """A message keeps its text if it seems to be in what its user is `shown`."""
    if fields.get("kind") != UserMessage.kind:
        return fields
    start = " ".join(fields["text"].split())[:_TELLING]
    is_shown = start in shown.get(fields.get("user", ""), "")
    return fields if is_shown else fields | {"text": LEFT_OUT}
