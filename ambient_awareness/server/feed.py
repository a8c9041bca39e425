"""`GET /events`: server-sent events, resumable from a bounded backlog."""

import asyncio
import secrets
import threading
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import suppress

import orjson
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from ambient_awareness.awareness import Awareness, backstage
from ambient_awareness.events import Event, UserErased
from ambient_awareness.events.base import owner_of
from ambient_awareness.events.codec import UNWRITABLE
from ambient_awareness.renderers.events import filter_for, limited_to, shown_fields
from ambient_awareness.renderers.profiles import PROFILES, Audience
from ambient_awareness.server.messages import profile_of, user_of
from ambient_awareness.state import State

BACKLOG = 4096
_KEEP_ALIVE = 15
_GAP = b"event: gap\ndata: {}\n\n"


class Feed:
    """An id is the run's name and a number, so that one from an earlier run shows as a gap."""

    def __init__(self, state: Callable[[], State], now: Callable[[], float]) -> None:
        self._state, self._now = state, now
        self._run = secrets.token_hex(4)
        self._events: deque[Event | None] = deque(maxlen=BACKLOG)
        self._total = 0
        self._lock = threading.RLock()
        self._sleepers: set[Callable[[], object]] = set()

    def hear(self, event: Event) -> None:
        with self._lock:
            if isinstance(event, UserErased):
                kept = (None if owner_of(each) == event.user else each for each in self._events)
                self._events = deque(kept, maxlen=BACKLOG)
            self._events.append(event)
            self._total += 1
            sleepers, self._sleepers = self._sleepers, set()
        for wake in sleepers:
            with suppress(RuntimeError):  # Its event loop has closed.
                wake()

    def position(self, last_id: str | None) -> int:
        """How many events the client is past; -1 when that is not known."""
        with self._lock:
            if not last_id:
                return self._total
            if last_id == "0":
                return self._total - len(self._events)
            run, _, number = last_id[:40].partition("-")
            known = run == self._run and number.isdecimal() and int(number) <= self._total
            return int(number) if known else -1

    def _after(self, position: int, audience: Audience) -> tuple[int, bytes]:
        with self._lock:
            total, events = self._total, list(self._events)
        first = total - len(events)
        frames = [_GAP] if position < first else []
        position, is_shown = max(position, first), filter_for(audience, self._state(), self._now())
        for number, event in enumerate(events[position - first :], position + 1):
            if event and is_shown(event):
                with suppress(*UNWRITABLE):  # A host's event may hold what JSON cannot.
                    data = orjson.dumps(limited_to(audience, shown_fields(event)))
                    frames.append(b"id: %s-%d\ndata: %s\n\n" % (self._run.encode(), number, data))
        return total, b"".join(frames)

    async def frames(self, position: int, audience: Audience) -> AsyncIterator[bytes]:
        loop, news = asyncio.get_running_loop(), asyncio.Event()

        def wake() -> None:
            loop.call_soon_threadsafe(news.set)

        # With an id from the start, a client that has heard nothing yet can still resume.
        start = f"id: {self._run}-{position}\n" if position >= 0 else ""
        yield f"retry: 1000\n{start}\n".encode()
        try:
            while True:
                news.clear()
                with self._lock:
                    self._sleepers.add(wake)
                position, frames = await run_in_threadpool(self._after, position, audience)
                if frames:
                    yield frames
                try:
                    async with asyncio.timeout(_KEEP_ALIVE):
                        await news.wait()
                except TimeoutError:
                    yield b":\n\n"
        finally:
            with self._lock:
                self._sleepers.discard(wake)


def feed_routes(aware: Awareness) -> list[Route]:
    inside = backstage(aware)
    feed = Feed(lambda: aware.state, inside.now)
    aware.subscribe(Event, feed.hear)

    def events(request: Request) -> Response:
        last_id = request.headers.get("last-event-id") or request.query_params.get("after")
        name = profile_of(request)
        audience = Audience(user_of(request), PROFILES[name] if name else inside.page().profile)
        frames = feed.frames(feed.position(last_id), audience)
        headers = {"x-accel-buffering": "no"}
        return StreamingResponse(frames, media_type="text/event-stream", headers=headers)

    return [Route("/events", events)]
