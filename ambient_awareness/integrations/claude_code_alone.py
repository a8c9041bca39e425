"""The hook's turn when no server runs. Another process commits it, at `Stop`."""

from typing import Any

from ambient_awareness.events.codec import to_fields
from ambient_awareness.integrations.one_shot import one_pass


def open_turn(
    store: str, project: str, text: str, since: str | None, human: bool, profile: str
) -> tuple[str, str, dict[str, Any] | None]:
    """The context, the mark, and the event that drains just what was read."""
    with one_pass(store, [project]) as aware:
        turn = aware.turn(text, since=since, human=human, profile=profile)
        context = turn.context
        turn.abort()
        commit = to_fields(turn._committed()) | {"at": None}
        # News that was not stored will be numbered anew, so its numbers must drain nothing.
        stored = aware.flush(2) and (aware.status()["store"] or {}).get("state") == "ok"
        return context, turn.mark, commit if stored else None
