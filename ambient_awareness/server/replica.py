"""The routes behind `connect()`: the state as a stream of changes, and the clients' events.

Clients get the state and not the events to fold, so they need none of the host's sections.
"""

import asyncio
import os
from collections import OrderedDict, deque
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import suppress
from typing import Any

import orjson
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from ambient_awareness.actors.runtime.gil import yielding_gil
from ambient_awareness.awareness import Awareness, backstage
from ambient_awareness.backstage import Backstage
from ambient_awareness.events import Event, InvalidEvent, TurnCommitted, told
from ambient_awareness.events.codec import writable
from ambient_awareness.events.log import warn_once
from ambient_awareness.events.versions import SHAPE
from ambient_awareness.renderers.page import Page
from ambient_awareness.server.messages import Json
from ambient_awareness.server.old_clients import old_differences, old_events
from ambient_awareness.state import State
from ambient_awareness.state.snapshot import differences, dump_part
from ambient_awareness.state.trie import GONE

KEEP_ALIVE = 5.0
_GATHER = 0.02
_CHUNK = 128 << 10
_MAX_EVENTS = 65_536
_MAX_SENDERS = 10_000


class _Published:
    """Counts publications, and passes each on to the connected clients."""

    def __init__(self) -> None:
        self.count = 0
        self.listeners: set[Callable[[tuple[Event, ...], int], None]] = set()

    def hear(self, folded: tuple[Event, ...], state: State) -> None:
        self.count += 1
        for listener in list(self.listeners):
            listener(folded, self.count)


def replica_routes(aware: Awareness) -> list[Route]:
    inside = backstage(aware)
    # News is numbered within one epoch. A drain from another would take news that nobody read.
    epoch = os.urandom(8).hex()
    taken: OrderedDict[str, int] = OrderedDict()

    published = _Published()
    inside.folded.connect(published.hear, weak=False)

    async def follow(request: Request) -> Response:
        is_old = "shape" not in request.query_params
        if is_old and (profile := inside.page().profile).only_own:
            text = f"a 0.1.0 client cannot keep to the profile {profile.name!r}; upgrade it"
            warn_once(text)
            return Json({"error": text}, 426)
        if is_old:
            warn_once("a 0.1.0 client is not sent facts, or what it would show to the wrong user")
        messages = _messages(inside, epoch, published, is_old=is_old)
        return StreamingResponse(messages, media_type="application/x-ndjson")

    async def take(request: Request) -> Response:
        try:
            batch = orjson.loads(await request.body())
            sender, number, events = (
                str(batch["sender"]),
                int(batch["number"]),
                list(batch["events"]),
            )
        except (ValueError, LookupError, TypeError):
            return Json({"error": "expected 'sender', 'number' and 'events'"}, 422)
        refused = 0
        if taken.get(sender) != number:  # A batch is sent again when its answer was lost.
            taken[sender] = number
            taken.move_to_end(sender)
            if len(taken) > _MAX_SENDERS:
                taken.popitem(last=False)
            refused = await run_in_threadpool(_emit, aware, events, epoch)
        flushed = not batch.get("flush") or await run_in_threadpool(aware.flush)
        answer = {"refused": refused, "flushed": flushed, "version": published.count}
        return Json(answer | {"shape": SHAPE})

    return [Route("/replica", follow), Route("/replica", take, methods=["POST"])]


def _emit(aware: Awareness, events: list[Any], epoch: str) -> int:
    refused = 0
    for fields in events:
        if isinstance(fields, dict) and fields.keys() == {"private"}:  # See the client's outbox.
            fields = fields["private"]
        is_drain = isinstance(fields, dict) and fields.get("kind") == TurnCommitted.kind
        if is_drain and fields.pop("epoch", epoch) != epoch:
            fields |= {"read": 0, "interrupts": [], "owed": []}
        try:
            if isinstance(fields, dict) and fields.get("kind") == told.KIND:
                backstage(aware).told.send(told.told_from(fields))
            else:
                aware.emit(fields)
        except InvalidEvent:
            refused += 1
    return refused


async def _messages(
    inside: Backstage, epoch: str, published: _Published, *, is_old: bool
) -> AsyncIterator[bytes]:
    loop, changed = asyncio.get_running_loop(), asyncio.Event()
    waiting: deque[Event] = deque(maxlen=_MAX_EVENTS)

    version = 0

    def hear(folded: tuple[Event, ...], count: int) -> None:
        nonlocal version
        waiting.extend(folded)
        version = count
        if not changed.is_set():
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(changed.set)

    def message(sent: Page | None) -> tuple[Page, Iterator[tuple[bytes, bool]]]:
        # In this order, each of the three is at least as new as the one before.
        reached = version
        folded = [waiting.popleft() for _ in range(len(waiting))]
        events = list(writable(old_events(folded) if is_old else folded))
        page = inside.page()
        fields = {
            "shape": 1 if is_old else SHAPE,
            "epoch": epoch,
            "version": reached,
            "sections": inside.sections,
            "events": events,
            "keeps_turns": True,
        }
        compare = old_differences if is_old else _dumped_differences
        changes = compare(sent.state if sent else State(), page.state)
        return page, _chunks(changes, fields | _host_lines(sent, page), is_old=is_old)

    def begin(sent: Page | None) -> tuple[Page, Iterator[tuple[bytes, bool]], tuple[bytes, bool]]:
        page, chunks = message(sent)
        return page, chunks, next(chunks)

    published.listeners.add(hear)
    version = max(version, published.count)
    try:
        sent = None
        while True:
            changed.clear()
            sent, chunks, (chunk, is_last) = await run_in_threadpool(begin, sent)
            yield chunk
            while not is_last:
                chunk, is_last = await run_in_threadpool(chunks.__next__)
                yield chunk
            await asyncio.sleep(_GATHER)
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), KEEP_ALIVE)
    finally:
        published.listeners.discard(hear)


def _dumped_differences(before: State, after: State) -> Iterator[tuple[str, str, Any]]:
    for field, key, value in differences(before, after):
        if field != "custom":
            yield field, key, value if value is GONE else dump_part(field, value)


def _chunks(
    changes: Iterator[tuple[str, str, Any]], fields: dict[str, Any], *, is_old: bool
) -> Iterator[tuple[bytes, bool]]:
    """One message, a little at a time, and whether that is the last of it.

    Most of a long one goes ahead in lines of its own, but for 0.1.0, which needs it in one line.
    """
    start, rows, gone = b'{"changed":[', bytearray(), []
    for field, key, value in yielding_gil(changes):
        if value is GONE:
            gone.append((field, key))
            continue
        if len(rows) >= _CHUNK:
            yield (
                (b"%b%b," % (start, bytes(rows)) if is_old else b'{"ahead":[%b]}\n' % bytes(rows)),
                False,
            )
            start, rows = b"" if is_old else start, bytearray()
        rows += (b"," if rows else b"") + orjson.dumps((field, key, value))
    yield b"%b%b],%b\n" % (start, bytes(rows), orjson.dumps(fields | {"gone": gone})[1:]), True


def _host_lines(sent: Page | None, page: Page) -> dict[str, Any]:
    lines = [(e.section, e.label, e.lead, e.gist, e.priority) for e in page.extra_lines]
    slots = [(each.section, each.priority, each.public) for each in page.hosts.values()]
    known = {each.section: each.reports for each in sent.extra_lines} if sent else {}
    reports = {
        each.section: list(writable(each.reports))
        for each in page.extra_lines
        if each.reports is not known.get(each.section)
    }
    return {"lines": lines, "slots": slots, "reports": reports}
