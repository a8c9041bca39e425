"""The aggregator's side: the fleet's stream as one more source."""

import asyncio
import threading
import time
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import orjson

from ambient_awareness import events
from ambient_awareness.actors.fleet import link
from ambient_awareness.actors.fleet.hosts import (
    MAX_LISTED,
    POSITION,
    HostsHeard,
    HostSummary,
    read_up_to,
)
from ambient_awareness.actors.runtime.back_off import back_off
from ambient_awareness.actors.sources.base import Context, LiveSource
from ambient_awareness.config.tables import Nats
from ambient_awareness.events import Event, InvalidEvent
from ambient_awareness.events.codec import builtin_kinds
from ambient_awareness.events.entry import Entry
from ambient_awareness.events.frozen import evolve

BATCH = 1000
GATHER = 1.0
RETRY = 2.0  # The longest pause between attempts to connect.

# Whoever may publish can report, but can neither approve a remedy nor drain or erase a user.
_ALLOWED = (
    *(events.SystemLoad, events.GpuLoad, events.BackendHealth, events.ServiceHealth),
    *(events.Orchestrator, events.Affect, events.InnerLife, events.Scheduler, events.Routines),
    *(events.Baseline, events.Memory, events.Goal, events.Task, events.AgentActivity),
    *(events.Problem, events.ProblemCleared, events.Pain, events.Remediation, events.Insight),
    *(events.Interrupt, events.InterruptCleared, events.Note, events.InvestigationFinished),
    *(events.Heartbeat, events.Device, events.LocalTime, events.Commitment),
    *(events.CommitmentCancelled, events.Fact),
)


class FleetSource(LiveSource):
    """Each poll waits a second for a batch, and then asks for the next."""

    def __init__(
        self,
        settings: Nats,
        every: float,
        kinds: Mapping[str, type[Event]],
        now: Callable[[], float],
    ) -> None:
        super().__init__("nats", every)
        self._settings, self._now = settings, now
        self._entry = Entry([*kinds.values(), HostSummary])
        self._runner = asyncio.Runner()
        self._client: link.Client | None = None
        self._retry: threading.Timer | None = None
        self._failures = 0
        self._stream, self._number = "", 0  # The last message that was handed on.
        self._listening_since: float | None = None
        self._judged_at = self._fetch_at = 0.0

    def poll(self, context: Context) -> list[Event]:
        if context.is_first:
            self._stream, self._number = read_up_to(context.state())
        try:
            found = self._runner.run(self._next_batch())
        except Exception as error:
            cause = link.explained(error, self._client)
            self._disconnect()
            self._failures += 1
            pause = back_off(self._failures, link.FIRST_RETRY, RETRY)
            self._retry = threading.Timer(pause, context.wake)
            self._retry.daemon = True
            self._retry.start()
            raise cause from None
        self._failures = 0
        context.wake()
        return found

    async def _subscribe(self) -> list[Event]:
        from nats.js.api import AckPolicy, ConsumerConfig, DeliverPolicy

        self._client, info = await link.connect(self._settings)
        fleet, subjects = self._settings.fleet, info.config.subjects
        if (
            subjects
            and not info.config.sources
            and not any(_takes_hosts(s, fleet) for s in subjects)
        ):
            raise link.LinkError(
                f"the stream {info.config.name} takes no subject under {fleet}.hosts."
            )
        # A stream that was made anew counts from one again.
        stream = await _stream_id(self._client, str(info.config.name))
        if stream != self._stream or self._number > info.state.last_seq:
            self._stream, self._number = stream, 0
        expired = info.state.first_seq - 1 - self._number if self._number else 0
        self._backlog_ends, self._delivered = info.state.last_seq, 0
        config = ConsumerConfig(
            deliver_policy=DeliverPolicy.BY_START_SEQUENCE,
            opt_start_seq=self._number + 1,
            ack_policy=AckPolicy.EXPLICIT,
            ack_wait=86_400,
            max_ack_pending=-1,
            inactive_threshold=60,
        )
        jetstream = self._client.jetstream(timeout=link.TIMEOUT)
        self._pull = await jetstream.pull_subscribe(
            f"{fleet}.>", stream=info.config.name, config=config
        )
        self._batch = await self._largest_batch(self._client)
        text = f"{expired} fleet messages left the stream before they were read"
        return [events.Note(text=text, priority="high")] if expired > 0 else []

    async def _largest_batch(self, client: link.Client) -> int:
        """The server writes its limit into the consumer, in a field that nats-py leaves out."""
        info = await self._pull.consumer_info()
        subject = f"$JS.API.CONSUMER.INFO.{info.stream_name}.{info.name}"
        reply = orjson.loads((await client.request(subject, timeout=link.TIMEOUT)).data)
        return min(BATCH, int(reply.get("config", {}).get("max_batch") or BATCH))

    async def _fetch(self) -> list[Any]:
        """nats-py takes a refused request for an empty one, so ask whether messages are waiting."""
        for _ in range(3):  # One may have come just after a request ended.
            with suppress(TimeoutError):
                if messages := await self._pull.fetch(self._batch, GATHER):
                    return messages
            info = await self._pull.consumer_info()  # It fails for a dead link or a deleted stream.
            sent = info.delivered.consumer_seq if info.delivered else 0
            if not info.num_pending and sent <= self._delivered:
                return []
        raise link.LinkError("NATS holds messages that it does not deliver; check its limits")

    async def _next_batch(self) -> list[Event]:
        found = [] if self._client else await self._subscribe()
        assert self._client
        # Each batch costs a pass over all hosts, so only a backlog gets more than one a second.
        await asyncio.sleep(self._fetch_at - time.monotonic())
        messages = await self._fetch()
        self._fetch_at = time.monotonic() + GATHER * (0 < len(messages) < self._batch)
        numbers = [message.metadata.sequence.consumer for message in messages]
        if numbers != list(range(self._delivered + 1, self._delivered + 1 + len(numbers))):
            raise link.LinkError("a message went missing on the way, so it is asked for again")
        for message in messages:
            await message.ack()
        self._delivered += len(messages)
        return found + list(self._take(messages))

    def _take(self, messages: list[Any]) -> Iterator[Event]:
        now, summaries, refused = self._now(), {}, 0
        for message in messages:
            self._number = message.metadata.sequence.stream
            # The server's clock dates the backlog, and ours the rest. A host's never counts.
            late = self._number <= self._backlog_ends
            at = min(now, message.metadata.timestamp.timestamp()) if late else now
            event = self._read(message.data, at)
            if isinstance(event, HostSummary):
                listed = event.problems[:MAX_LISTED]
                summaries[event.host] = evolve(event, problems=listed, source=None)
            elif event:
                yield evolve(event, source=self._position)
            else:
                refused += 1
        if refused:
            text = "fleet messages were refused: they are invalid, or not allowed there"
            yield events.Note(text=text, key="fleet:refused", source=self._position)
        if self._listening_since is None and self._number >= self._backlog_ends:
            self._listening_since = now
        if summaries or time.monotonic() - self._judged_at >= min(self.every, 5):
            self._judged_at = time.monotonic()
            yield HostsHeard(
                summaries=tuple(summaries.values()),
                listening_since=self._listening_since,
                at=now,
                source=self._position,
            )

    @property
    def _position(self) -> str:
        return f"{POSITION}{self._stream}:{self._number}"

    def _read(self, data: bytes, at: float) -> Event | None:
        with suppress(InvalidEvent, orjson.JSONDecodeError):
            fields = orjson.loads(data)
            event = self._entry.validate(
                fields | {"at": at} if isinstance(fields, dict) else fields
            )
            is_built_in = type(event) is builtin_kinds().get(event.kind)
            if type(event) in _ALLOWED or not (is_built_in or isinstance(event, HostsHeard)):
                return event
        return None

    def _disconnect(self) -> None:
        client, self._client, self._listening_since = self._client, None, None
        if self._retry:
            self._retry.cancel()
        if client:
            self._runner.run(link.close(client))

    def close(self) -> None:
        self._disconnect()
        self._runner.close()


async def _stream_id(client: link.Client, name: str) -> str:
    """From the time at which it was made, a field that an older nats-py leaves out."""
    reply = await client.request(f"$JS.API.STREAM.INFO.{name}", timeout=link.TIMEOUT)
    created = datetime.fromisoformat(orjson.loads(reply.data)["created"]).astimezone(UTC)
    return f"{zlib.crc32(str(created).encode()):08x}"


def _takes_hosts(subject: str, fleet: str) -> bool:
    """Whether a stream's subject, with its wildcards, covers that of any host."""
    tokens = subject.split(".")
    for token, wanted in zip(tokens, (fleet, "hosts"), strict=False):
        if token not in (wanted, "*"):
            return token == ">"
    return tokens[2:] == [">"] or len(tokens) == 4
