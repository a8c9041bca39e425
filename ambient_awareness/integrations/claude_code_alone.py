"""The hook's turn when no server runs. Another process commits it, at `Stop`."""

from typing import Any

from ambient_awareness.integrations.one_shot import one_pass


def open_turn(
    store: str, project: str, text: str, since: str | None, human: bool
) -> tuple[str, str, dict[str, Any] | None]:
    """The context, the mark, and the event that drains just what was read."""
    with one_pass(store, [project]) as aware:
        turn = aware.turn(text, since=since, human=human)
        reading = turn._open()
        turn.abort()
        commit = {
            "kind": "turn_committed",
            "turn": turn._id,
            "read": reading.view.state.news_number,
            "interrupts": reading.interrupts_shown,
        }
        # News that was not stored will be numbered anew, so its numbers must drain nothing.
        stored = aware.flush(2) and (aware.status()["store"] or {}).get("state") == "ok"
        return turn.context, turn.mark, commit if stored else None
