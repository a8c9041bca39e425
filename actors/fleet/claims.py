"""Claiming an attempt at a remedy, so that one of a fleet's loops makes it.

Each remedy and problem have a subject, whose last message lists all loops' attempts. A claim's
id names the message that it follows, so JetStream takes the first and drops the rest as repeats.
An expected sequence would do too, but that header stalls a stream that copies this one (NATS 2.9).
A claim is published as the leave of a machine that does not exist, `_claim-HASH`.
"""

import asyncio
import hashlib
import os
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

import orjson

from ambient_awareness.actors.fleet import link
from ambient_awareness.actors.fleet.hosts import HostSummary, read_up_to
from ambient_awareness.config.tables import Nats
from ambient_awareness.conversation.reader import Reader
from ambient_awareness.events import Event, encode
from ambient_awareness.events.alerts import ClaimAnswered, ClaimAsked
from ambient_awareness.events.base import owned_by
from ambient_awareness.state.alerts.claims import is_awaited, may_claim
from ambient_awareness.state.alerts.problems import slot_for

T = TypeVar("T")

CATCH_UP = 20.0
_LOOP, _STARTS = "Ambient-Loop", "Ambient-Starts"


class Claims:
    """Each claim and cure has a thread and a link of its own."""

    def __init__(self, settings: Nats, reader: Reader, now: Callable[[], float]) -> None:
        self._settings, self._reader, self._now = settings, reader, now
        self._run_id = os.urandom(8).hex()

    def ask(self, event: ClaimAsked, given_up: Callable[[], bool]) -> ClaimAnswered:
        return asyncio.run(self._caught_up(partial(self._claim, event, given_up), given_up))

    def share_cure(self, slot: str, cure: Event, given_up: Callable[[], bool]) -> None:
        async def publish(client: link.Client, stream: str | None) -> None:
            if slot not in self._reader.page.state.alerts:  # Or it has come back since.
                jetstream = client.jetstream(timeout=link.TIMEOUT)
                await jetstream.publish(f"{self._settings.fleet}.events", encode(cure))

        asyncio.run(self._caught_up(publish, given_up))

    async def _caught_up(
        self, act: Callable[[link.Client, str | None], Awaitable[T]], given_up: Callable[[], bool]
    ) -> T:
        """`act` gets the stream's name, unless that stream is a copy."""
        client, info = await link.connect(self._settings)
        try:
            stream = str(info.config.name)
            await self._catch_up(client, stream, given_up)
            return await act(client, None if info.config.sources or info.config.mirror else stream)
        except Exception as error:
            raise link.explained(error, client) from None
        finally:
            await link.close(client)

    async def _catch_up(
        self, client: link.Client, stream: str, given_up: Callable[[], bool]
    ) -> None:
        """What this loop has yet to read may say that the problem is over, or back."""
        last = await link.last_message(client, stream, f"{self._settings.fleet}.>")
        deadline = time.monotonic() + CATCH_UP
        while read_up_to(self._reader.page.state)[1] < (last.seq or 0) and not given_up():
            if time.monotonic() > deadline:
                raise link.LinkError("this loop has not caught up with the fleet's stream")
            await asyncio.sleep(0.02)

    async def _claim(
        self,
        event: ClaimAsked,
        given_up: Callable[[], bool],
        client: link.Client,
        stream: str | None,
    ) -> ClaimAnswered:
        # It passes for the leave of a host that never was. So every stream that takes the hosts'
        # messages takes it, and an aggregator of any version reads it to no effect.
        digest = hashlib.sha256(orjson.dumps([event.remedy, event.key, event.user])).hexdigest()
        leave = HostSummary(host=f"_claim-{digest[:32]}", leaving=True)
        subject = f"{self._settings.fleet}.hosts.{leave.host}.summary"
        jetstream = client.jetstream(timeout=link.TIMEOUT)
        stream = stream or await jetstream.find_stream_name_by_subject(subject)
        follows = 0
        about: dict[str, Any] = {"key": event.key, **owned_by(event.user)}
        while True:
            last = await link.last_message(client, stream, subject)
            said, state, now = last.headers or {}, self._reader.page.state, self._now()
            slot = slot_for(state, event.key, event.user)
            starts = tuple(map(float, said.get(_STARTS, "").split()))
            if given_up() or not is_awaited(state, slot, now):
                return ClaimAnswered(**about, outcome="void")
            if not may_claim(state, slot, starts, said.get(_LOOP) == self._run_id, now):
                return ClaimAnswered(**about, outcome="lost", starts=starts)
            kept = (*starts, now)[-state.fixes[slot].remedy.attempts :]
            follows = max(follows, last.seq or 0)
            headers = {
                "Nats-Msg-Id": f"{leave.host}.{follows}",
                _LOOP: self._run_id,
                _STARTS: " ".join(map(str, kept)),
            }
            ack = await jetstream.publish(subject, encode(leave), headers=headers)
            if not ack.duplicate:
                return ClaimAnswered(**about, outcome="won", starts=starts)
            follows = ack.seq  # The claim that came first, which the stream may no longer hold.
