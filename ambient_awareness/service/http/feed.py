"""`GET /events`: server-sent events, resumable from a bounded backlog."""

import asyncio
import secrets
import threading
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice

import orjson
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from ambient_awareness.api.awareness import Awareness
from ambient_awareness.api.stored import page_for
from ambient_awareness.events import AlertEscalated, Event, Tick, UserErased
from ambient_awareness.events.base import owner_of
from ambient_awareness.events.codec import UNWRITABLE
from ambient_awareness.renderers.profiles import PROFILES, Audience
from ambient_awareness.renderers.stream import filter_for, limited_to, shown_fields
from ambient_awareness.service.http.messages import profile_of, user_of
from ambient_awareness.state import State
from ambient_awareness.state.alerts.alerts import standing_escalations
from ambient_awareness.state.people.retention import holds_words, words_kept_from

BACKLOG = 4096
_KEEP_ALIVE = 15
_GAP = b"event: gap\ndata: {}\n\n"


@dataclass(eq=False, slots=True)
class _Listener:
    audience: Audience
    wake: Callable[[], object]
    position: int | None  # `None` while nothing that it has yet to read is for it.


class Feed:
    """An id is the run's name and a number, so that one from an earlier run shows as a gap."""

    def __init__(
        self,
        state: Callable[[], State],
        state_with: Callable[[str], State],
        now: Callable[[], float],
    ) -> None:
        """`state_with` has the user whom it is given, and may wait for the store."""
        self._state, self._state_with, self._now = state, state_with, now
        self._run = secrets.token_hex(4)
        self._events: deque[Event | None] = deque(maxlen=BACKLOG)
        self._total = 0
        self._lock = threading.RLock()
        self._listeners: dict[str | None, set[_Listener]] = {}  # By user.

    def hear(self, event: Event) -> None:
        if isinstance(event, AlertEscalated) and event.again:
            return  # Each stream is told of those for itself.
        with self._lock:
            if isinstance(event, UserErased):
                self._drop(lambda each: owner_of(each) == event.user)
            elif isinstance(event, Tick):
                before = words_kept_from(self._state())
                self._drop(lambda each: (each.at or 0) < before and holds_words(each))
            woken = self._idle_listeners_for(event)
            for listener in woken:
                listener.position = self._total
            self._events.append(event)
            self._total += 1
        for listener in woken:
            with suppress(RuntimeError):  # Its event loop has closed.
                listener.wake()

    def names(self) -> set[str]:
        with self._lock:
            return {user for each in self._events if each and (user := owner_of(each))}

    def _filter(self, audience: Audience) -> Callable[[Event], bool]:
        """What a customer is shown depends on when they were first seen."""
        user = audience.user if audience.profile.only_own else None
        return filter_for(audience, self._state_with(user) if user else self._state(), self._now())

    def _drop(self, must_go: Callable[[Event], bool]) -> None:
        kept = (None if each is None or must_go(each) else each for each in self._events)
        self._events = deque(kept, maxlen=BACKLOG)

    def _idle_listeners_for(self, event: Event) -> list[_Listener]:
        """One user's event costs nothing for the listeners of the others."""
        owner = owner_of(event)
        groups = self._listeners.values() if owner is None else [self._listeners.get(owner, set())]
        return [
            each for each in chain(*groups) if each.position is None and each.audience.sees(event)
        ]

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

    def _unread(self, listener: _Listener) -> bytes:
        with self._lock:
            position, listener.position = listener.position, None
            if position is None:
                return b""
            newest = list(islice(reversed(self._events), self._total - position))
            first = self._total - len(newest)
        frames, audience = [_GAP] if position < first else [], listener.audience
        is_shown = self._filter(audience)
        for number, event in enumerate(reversed(newest), first + 1):
            if event and is_shown(event):
                with suppress(*UNWRITABLE):  # A host's event may hold what JSON cannot.
                    data = orjson.dumps(limited_to(audience, shown_fields(event)))
                    frames.append(b"id: %s-%d\ndata: %s\n\n" % (self._run.encode(), number, data))
        return b"".join(frames)

    def _standing(self, audience: Audience) -> bytes:
        shown = filter(self._filter(audience), standing_escalations(self._state()))
        return b"".join(b"data: %s\n\n" % orjson.dumps(shown_fields(each)) for each in shown)

    async def frames(
        self, position: int, audience: Audience, *, is_new: bool = False
    ) -> AsyncIterator[bytes]:
        loop, news = asyncio.get_running_loop(), asyncio.Event()
        listener = _Listener(audience, lambda: loop.call_soon_threadsafe(news.set), position)
        # With an id from the start, a client that has heard nothing yet can still resume.
        start = f"id: {self._run}-{position}\n" if position >= 0 else ""
        yield f"retry: 1000\n{start}\n".encode()
        has_missed = is_new or position < self._total - len(self._events)
        if has_missed and (standing := await run_in_threadpool(self._standing, audience)):
            yield standing
        with self._lock:
            self._listeners.setdefault(audience.user, set()).add(listener)
        try:
            while True:
                news.clear()
                is_behind = listener.position is not None
                if is_behind and (frames := await run_in_threadpool(self._unread, listener)):
                    yield frames
                try:
                    async with asyncio.timeout(_KEEP_ALIVE):
                        await news.wait()
                except TimeoutError:
                    yield b":\n\n"
        finally:
            with self._lock:
                self._listeners[audience.user].remove(listener)
                if not self._listeners[audience.user]:
                    del self._listeners[audience.user]


def feed_routes(aware: Awareness) -> list[Route]:
    engine = aware.engine
    feed = Feed(lambda: aware.state, lambda user: page_for(engine, user).state, engine.now)
    engine.wiring.name_lists.append(feed.names)
    aware.subscribe(Event, feed.hear)

    def events(request: Request) -> Response:
        last_id = request.headers.get("last-event-id") or request.query_params.get("after")
        name = profile_of(request)
        user = aware.state.settings.user_for(user_of(request))
        audience = Audience(user, PROFILES[name] if name else engine.reader.page.profile)
        frames = feed.frames(feed.position(last_id), audience, is_new=not last_id)
        headers = {"x-accel-buffering": "no"}
        return StreamingResponse(frames, media_type="text/event-stream", headers=headers)

    return [Route("/events", events)]
