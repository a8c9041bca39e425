"""`Awareness`: the live loop, as a host sees it."""

from collections.abc import Callable, Iterable
from typing import Any, Self

from ambient_awareness.actors.engine import LiveEngine
from ambient_awareness.actors.memory.system import MemorySystem
from ambient_awareness.actors.runtime.clock import Clock
from ambient_awareness.actors.runtime.loop import POLL_WAIT
from ambient_awareness.actors.sources.builtin import Workspaces
from ambient_awareness.actors.status import Status
from ambient_awareness.actors.storage.opening import Location
from ambient_awareness.api.live import LiveConversation
from ambient_awareness.api.registering import Registering
from ambient_awareness.config.loading import ConfigLike
from ambient_awareness.conversation.reader import user_name
from ambient_awareness.events.fields import UNNAMED
from ambient_awareness.state.people.section import Section


class Awareness(LiveConversation, Registering):
    """Watches the machine and each `workspace` in the background, and keeps a briefing ready.

    Use it as a context manager, sync or async, or call `start` and `stop`. Every method may be
    called from any thread. Callbacks may be `def` or `async def`. `store` is a folder or a
    PostgreSQL URL to keep the state in, and `record` a file to record to; `start` opens both.
    """

    engine: LiveEngine

    def __init__(
        self,
        workspace: Workspaces = None,
        *,
        config: ConfigLike = None,
        store: Location = None,
        record: Location = None,
        extensions: Iterable[Section[Any]] = (),
        clock: Clock | None = None,
        memory: MemorySystem | None = None,
        complete: Callable[[str], Any] | None = None,
    ) -> None:
        self.engine = LiveEngine(
            workspace, config, store, record, extensions, clock, memory, complete
        )

    def start(self, timeout: float = POLL_WAIT) -> Self:
        """Returns once the first pass is published, or after `timeout` with what there is."""
        self.engine.start(timeout)
        return self

    def stop(self) -> None:
        """Fold what is waiting and end the threads. The last briefing stays, and ages."""
        self.engine.stop()

    def __enter__(self) -> Self:
        try:
            return self.start()
        except BaseException:
            self.stop()
            raise

    def __exit__(self, *exception: object) -> None:
        self.stop()

    async def __aenter__(self) -> Self:
        import asyncio

        starting = asyncio.ensure_future(asyncio.to_thread(self.start))
        try:
            await asyncio.shield(starting)
        except asyncio.CancelledError:
            await asyncio.wait([starting])
            await asyncio.to_thread(self.stop)
            raise
        return self

    async def __aexit__(self, *exception: object) -> None:
        import asyncio

        await asyncio.to_thread(self.stop)

    def tick(self) -> None:
        """One tick now: poll every source, decide, flush."""
        self.engine.tick()

    def status(self) -> Status:
        """How the loop itself is doing."""
        return self.engine.status()

    def coordinates(self, user: str = UNNAMED) -> tuple[float, float] | None:
        """The user's last latitude and longitude. Nothing else gives them out."""
        return self.engine.locator.coordinates(self.engine.config.user_for(user_name(user)))
