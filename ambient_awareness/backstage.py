"""All that the server, the daemon and the hooks need of an `Awareness` beyond its public calls."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from blinker import Signal

from ambient_awareness.events import Event
from ambient_awareness.renderers.page import Page


class Backstage(NamedTuple):
    now: Callable[[], float]
    kinds: Mapping[str, type[Event]]  # The host's too.
    sections: tuple[str, ...]  # Every name that a turn may ask for.
    catch_up: Callable[[float], bool]
    is_running: Callable[[], bool]
    take_spool: Callable[[], None]
    store: Callable[[Sequence[Any]], str | None]  # Emits events, and says why they are not stored.
    store_news: Callable[[float], None]  # Waits that long at most for the news to be stored.
    page: Callable[[], Page]  # The one that is published.
    folded: Signal  # The bus's. A receiver may only queue.
    told: Signal  # The same.
