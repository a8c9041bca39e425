"""Which news a waiting process has from the coding agent that started it."""

from contextlib import suppress
from functools import cache

import psutil

from ambient_awareness.actors.sources.here import this_machine
from ambient_awareness.coding.others.cards import calls_of, cards_in
from ambient_awareness.conversation.engine import Engine
from ambient_awareness.conversation.worth import IsOwn
from ambient_awareness.link.folders import conversations_of
from ambient_awareness.state.core.news_log import Item


def by_agent_above(pid: int | None, engine: Engine) -> IsOwn:
    """An item is the agent's own if one of its tools that was running then would cause it."""

    @cache
    def ancestors() -> list[list[object]]:
        with suppress(psutil.Error, OSError, ValueError):
            return [[this_machine(), each.pid] for each in psutil.Process(pid or -1).parents()]
        return []

    def is_own(item: Item) -> bool:
        cards = (c for top in engine.state.workspaces for c in cards_in(conversations_of(top)))
        return any(
            claim.has_caused(item)
            for card in cards
            if card.process and card.process[:2] in ancestors()
            for claim in calls_of(card, item.at, engine.now())
        )

    return is_own
