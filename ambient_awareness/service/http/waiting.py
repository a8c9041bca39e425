"""`GET /wait`, which answers when there is news, and `GET /stirs`, for a client's waiters."""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import suppress

import orjson
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from ambient_awareness.api.awareness import Awareness
from ambient_awareness.conversation.waiting import ANY, EVERYONE, Waiters
from ambient_awareness.service.arguments import Unavailable
from ambient_awareness.service.http.messages import profile_of, query_of, request_of, user_of

_KEEP_ALIVE = 5.0
_NUDGE = 25.0  # Seconds between spaces, so that no proxy takes a wait for a dead connection.
_USUAL_WAIT = "60"


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if (seconds := float(text)) >= 0:
            return seconds
    raise ValueError("parameter 'timeout' must be a number of seconds, 0 or more")


async def _stirs(waiters: Waiters) -> AsyncIterator[bytes]:
    """Each line lists the names to stir. The first has everyone look, for what they missed."""
    loop, changed, stirred = asyncio.get_running_loop(), asyncio.Event(), {EVERYONE}

    def note(names: Collection[str]) -> None:
        stirred.update(names)
        changed.set()

    def stir(names: Collection[str]) -> None:
        with suppress(RuntimeError):  # The event loop has closed.
            loop.call_soon_threadsafe(note, names)

    with waiters.joined([ANY], stir):
        while not waiters.has_ended:
            line = orjson.dumps([*stirred]) + b"\n"
            stirred.clear()
            changed.clear()
            yield line
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), _KEEP_ALIVE)


def waiting_routes(aware: Awareness) -> list[Route]:
    engine = aware.engine

    def waiters() -> Waiters:
        if not engine.is_running:
            raise Unavailable("the loop is not running")
        return engine.waiters()

    async def wait(request: Request) -> Response:
        query = query_of(request, "sections", "since", "timeout")
        sections = query["sections"].split(",") if "sections" in query else None
        asked = request_of(engine, request, user_of(request, query), sections, profile_of(request))
        timeout, since = _seconds(query.get("timeout", _USUAL_WAIT)), query.get("since")
        own, names = waiters(), engine.stirred_under(asked)

        async def body() -> AsyncIterator[bytes]:
            waiting = asyncio.create_task(
                own.await_(names, lambda: engine.newest_news(asked, since), timeout)
            )
            try:
                while not (await asyncio.wait([waiting], timeout=_NUDGE))[0]:
                    yield b" "
                yield orjson.dumps({"news": waiting.result()})
            finally:
                waiting.cancel()

        return StreamingResponse(body(), media_type="application/json")

    async def stirs(request: Request) -> Response:
        return StreamingResponse(_stirs(waiters()), media_type="application/x-ndjson")

    return [Route("/wait", wait), Route("/stirs", stirs)]
