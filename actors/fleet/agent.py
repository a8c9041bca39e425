"""A host's side: publishing its summary and its news, in order and each once."""

import asyncio
import os
import socket
import threading
from collections import deque

from ambient_awareness import events
from ambient_awareness.actors.fleet import link
from ambient_awareness.actors.fleet.hosts import MAX_LISTED, HostProblem, HostSummary
from ambient_awareness.actors.runtime.back_off import back_off
from ambient_awareness.actors.runtime.faults import Faults
from ambient_awareness.config.tables import Nats
from ambient_awareness.events import Event, encode
from ambient_awareness.events.clipping import head
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state import State
from ambient_awareness.state.alerts.problems import standing
from ambient_awareness.state.core.news_log import IMPORTANCE

CAPACITY = 20_000
RETRY = 1.0  # The longest pause between attempts to connect.

_TOO_LARGE = "a piece of news was too large for NATS, and was dropped"
_PRIORITIES = {importance: name for name, importance in IMPORTANCE.items()}


def summary_of(state: State, host: str) -> HostSummary:
    alerts = sorted(
        standing(state, None), key=lambda alert: (alert.severity != "critical", alert.key)
    )
    load = state.load
    vram = [level for card in state.gpus.values() if (level := card.vram_percent) is not None]
    return HostSummary(
        host=host,
        every=state.settings.tick_seconds,
        cpu=load.cpu if load else None,
        ram=load.ram if load else None,
        disk=max(load.disks.values(), default=None) if load else None,
        vram=min(100, round(max(vram), 1)) if vram else None,
        problems=tuple(
            HostProblem(key=each.key, text=head(each.text, 200), severity=each.severity)
            for each in alerts[:MAX_LISTED]
        ),
        unlisted=max(0, len(alerts) - MAX_LISTED),
    )


class Agent:
    """During an outage it keeps the latest summary and the oldest news, and counts the rest.

    A message keeps its id when it is sent again, so JetStream drops the duplicate.
    """

    def __init__(self, settings: Nats, state: State, faults: Faults) -> None:
        self._settings, self._faults = settings, faults
        self._host = settings.host or socket.gethostname()
        self._subject = f"{settings.fleet}.hosts.{link.token(self._host)}"
        self._run_id = os.urandom(8).hex()
        self._sent = self._failures = 0
        self._news: deque[events.Note] = deque()
        self._dropped, self._lock = 0, threading.Lock()
        self._state, self._summary_due = state, False
        self._stopping, self._given_up = threading.Event(), threading.Event()
        self._thread = threading.Thread(
            target=lambda: asyncio.run(self._run()), name="ambient agent", daemon=True
        )
        self._thread.start()

    def hear(self, folded: tuple[Event, ...], state: State) -> None:
        """On the aggregator's thread. What belongs to one user stays on this host."""
        before, self._state = self._state, state
        notes = [each for each in folded if isinstance(each, events.Note) and each.user is None]
        if state.news is not before.news:
            notes += (
                events.Note(text=item.wording + item.aside, priority=_PRIORITIES[item.importance])  # type: ignore[arg-type]
                for item in state.news
                if item.number > before.news_number
                and item.text
                and item.section not in ("notes", "alerts")
            )
        for note in notes:
            self._queue(note)
        is_first = any(type(each) is events.Configured for each in folded) or (
            state.load and not before.load
        )
        if is_first or state.ticks != before.ticks or state.alerts is not before.alerts:
            self._summary_due = True

    def _queue(self, note: events.Note) -> None:
        with self._lock:
            if len(self._news) >= CAPACITY:
                self._dropped += 1
            else:
                self._tell_of_dropped()
                self._news.append(note)

    def _tell_of_dropped(self) -> None:
        """Under the lock."""
        if self._dropped:
            text, self._dropped = f"{self._dropped} pieces of news were dropped in an outage", 0
            self._news.append(events.Note(text=text, priority="high"))

    def _encode(self, note: events.Note) -> bytes:
        key = note.key and f"{self._host}:{note.key}"
        return encode(
            evolve(note, text=f"{self._host}: {note.text}", key=key, at=None, source=None)
        )

    async def _run(self) -> None:
        while not self._given_up.is_set():
            client = None
            try:
                client, _ = await link.connect(self._settings)
                await self._publish(client)
                return
            except Exception as error:
                self._faults.report("nats", link.explained(error, client) if client else error)
                self._summary_due = True
            finally:
                if client:
                    await link.close(client)
            self._failures += 1
            await asyncio.sleep(back_off(self._failures, link.FIRST_RETRY, RETRY))

    async def _publish(self, client: link.Client) -> None:
        jetstream = client.jetstream(timeout=link.TIMEOUT)
        while not self._given_up.is_set():
            if not self._news:  # No later note may come to bring word of them.
                with self._lock:
                    self._tell_of_dropped()
            leaving = self._stopping.is_set() and not self._news
            if self._summary_due or leaving:
                self._summary_due = False
                summary = evolve(summary_of(self._state, self._host), leaving=leaving)
                await jetstream.publish(f"{self._subject}.summary", encode(summary))
                self._faults.recover("nats")  # Only now, as a link may be up and refuse all.
                if leaving:
                    return
            if self._news:
                identity = {"Nats-Msg-Id": f"{self._run_id}.{self._sent}"}
                message = self._encode(self._news[0])
                try:
                    await jetstream.publish(f"{self._subject}.events", message, headers=identity)
                except Exception as error:
                    if not link.is_too_large(error) or self._news[0].text == _TOO_LARGE:
                        raise
                    self._news[0] = events.Note(text=_TOO_LARGE, priority="high")
                    continue
                self._news.popleft()
                self._sent += 1
            else:
                self._failures = 0  # All is through.
                await asyncio.sleep(0.2)

    def stop(self, timeout: float = 3) -> None:
        """Send what waits and take leave, so that the host is not missed."""
        self._stopping.set()
        self._thread.join(0 if "nats" in self._faults.current() else timeout)
        self._given_up.set()
