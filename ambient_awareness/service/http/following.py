"""`GET /follow`: every event as it is folded, for a client's subscribers. A line is a message."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Any

import orjson
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from ambient_awareness.actors.engine import LiveEngine
from ambient_awareness.actors.storage.lookup import PATIENCE
from ambient_awareness.api.awareness import Awareness
from ambient_awareness.events import Event
from ambient_awareness.events.codec import writable
from ambient_awareness.service.http.messages import Json
from ambient_awareness.state.alerts.alerts import standing_escalations
from ambient_awareness.state.core.news import run_of

_KEEP_ALIVE = 5.0
_MAX_WAITING = 65_536


class _Following:
    def __init__(self, engine: LiveEngine) -> None:
        self._engine, self._folded = engine, 0
        self._listeners: set[Callable[[tuple[Event, ...], int], None]] = set()
        engine.folded.connect(self._hear, weak=False)

    def _hear(self, folded: tuple[Event, ...], **_: object) -> None:
        """On the aggregator's thread."""
        self._folded += len(folded)
        if shared := self._engine.storage.shared:  # Every server must count alike.
            self._folded = shared.position or 0
        for listener in list(self._listeners):
            listener(folded, self._folded)

    def position(self) -> dict[str, Any]:
        shared = self._engine.storage.shared  # A new replica begins where the others are.
        folded = self._folded or (shared and shared.position) or 0
        return {"run": run_of(self._engine.state), "folded": folded}

    async def messages(self) -> AsyncIterator[bytes]:
        loop, changed = asyncio.get_running_loop(), asyncio.Event()
        waiting: deque[Event] = deque()
        reached = missed = told_missed = 0

        def hear(folded: tuple[Event, ...], count: int) -> None:
            nonlocal reached, missed
            room = max(0, _MAX_WAITING - len(waiting))
            waiting.extend(folded[:room])
            reached, missed = count, missed + len(folded[room:])
            with suppress(RuntimeError):  # The event loop has closed.
                loop.call_soon_threadsafe(changed.set)

        def message() -> bytes:
            nonlocal told_missed
            # Counted first, so that the events are all that it counts, or more.
            fields = self.position() | {
                "folded": max(start, reached),
                "missed": missed - told_missed,
            }
            told_missed += fields["missed"]
            if waiting and self._engine.storage.shared:  # One position may end several bursts.
                self._engine.await_published(PATIENCE)
            events = [waiting.popleft() for _ in range(len(waiting))]
            return orjson.dumps(fields | {"events": list(writable(events))}) + b"\n"

        self._listeners.add(hear)
        start = self.position()["folded"]
        try:
            waiting.extend(standing_escalations(self._engine.state))
            while True:
                changed.clear()
                yield await run_in_threadpool(message)
                with suppress(TimeoutError):
                    await asyncio.wait_for(changed.wait(), _KEEP_ALIVE)
        finally:
            self._listeners.discard(hear)


def follow_routes(aware: Awareness) -> list[Route]:
    following = _Following(aware.engine)

    def follow(request: Request) -> Response:
        if request.method == "POST":  # How far a stream must come to have all that is folded now.
            return Json(following.position())
        return StreamingResponse(following.messages(), media_type="application/x-ndjson")

    return [Route("/follow", follow, methods=["GET", "POST"])]
