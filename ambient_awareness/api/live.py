"""The public calls that an `Awareness` and a client share, beyond those of any conversation."""

from collections.abc import AsyncIterator, Callable, Iterable
from contextvars import copy_context
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from ambient_awareness.actors.engine import LiveEngine
from ambient_awareness.actors.memory.system import Recollection
from ambient_awareness.actors.runtime.callbacks import Callback
from ambient_awareness.conversation.briefing import Briefing
from ambient_awareness.conversation.calls import Conversation
from ambient_awareness.conversation.reader import user_name
from ambient_awareness.events import Event
from ambient_awareness.events.fields import UNNAMED

if TYPE_CHECKING:
    from ambient_awareness.api.client.remote import RemoteEngine

E = TypeVar("E", bound=Event)
T = TypeVar("T")


async def _on_its_own_thread(wait: Callable[[], T]) -> T:
    """An event loop has few threads, and turns and the host's own calls would queue behind it."""
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    thread = ThreadPoolExecutor(1, "ambient-wait")
    answer = thread.submit(copy_context().run, wait)
    thread.shutdown(wait=False)
    return await asyncio.wrap_future(answer)


class LiveConversation(Conversation):
    """One whose events are folded elsewhere, so that there is something to wait for."""

    engine: "LiveEngine | RemoteEngine"

    def flush(self, timeout: float = 5) -> bool:
        """Wait until what was emitted is folded, published, stored and delivered, or say no."""
        return self.engine.flush(timeout)

    async def aflush(self, timeout: float = 5) -> bool:
        """`flush` for an async host: the event loop runs on meanwhile."""
        return await _on_its_own_thread(lambda: self.flush(timeout))

    def wait_for_news(
        self,
        user: str = UNNAMED,
        sections: Iterable[str] | None = None,
        timeout: float | None = None,
        *,
        profile: str | None = None,
        since: str | None = None,
    ) -> bool:
        """`True` as soon as this user has news that is worth a turn. It drains nothing.

        `False` after `timeout`, or when the loop stops. `sections`, `profile` and `since` are those
        of the turn that is to follow.
        """
        engine, request = self.engine, self.engine.request(user, sections, profile)
        look = partial(engine.newest_news, request, since)
        return engine.waiters().wait(engine.stirred_under(request), look, timeout)

    async def await_news(
        self,
        user: str = UNNAMED,
        sections: Iterable[str] | None = None,
        timeout: float | None = None,
        *,
        profile: str | None = None,
        since: str | None = None,
    ) -> bool:
        """`wait_for_news` for an async host. It holds no thread while it waits."""
        engine, request = self.engine, self.engine.request(user, sections, profile)
        look = partial(engine.newest_news, request, since)
        return await engine.waiters().await_(engine.stirred_under(request), look, timeout)

    def subscribe(self, event_class: type[E], callback: Callable[[E], Any]) -> Callable[[], None]:
        """Hear events of a class and its subclasses, in fold order. Returns `unsubscribe`."""
        return self.engine.subscriptions.subscribe(event_class, Callback(callback))

    def stream(self, event_class: type[E]) -> AsyncIterator[E]:
        """The same as an async iterator: from this call until the loop stops."""
        return self.engine.subscriptions.stream(event_class)

    def recall(self, query: str, *, user: str = UNNAMED, limit: int = 5) -> list[Recollection]:
        """What is remembered of this user that best matches any text. It reads the disk."""
        return self.engine.recall(query, user_name(user), limit)

    async def arecall(
        self, query: str, *, user: str = UNNAMED, limit: int = 5
    ) -> list[Recollection]:
        """`recall` for an async host."""
        return await _on_its_own_thread(lambda: self.recall(query, user=user, limit=limit))

    async def abriefing(self, user: str = UNNAMED, profile: str | None = None) -> Briefing:
        """`briefing` for an async host, which may have to ask a database or a server."""
        return await self.engine.off_the_loop(lambda: self.briefing(user, profile))

    async def aerase(self, user: str, timeout: float = 60) -> bool:
        """`erase` for an async host."""
        return await _on_its_own_thread(lambda: self.erase(user, timeout))

    def erase(self, user: str, timeout: float = 60) -> bool:
        """Remove all that is kept about a user. `False` when some of it may remain."""
        is_erased = self.engine.erase(user, timeout)
        self.engine.erase_turns(user_name(user))
        return is_erased
