"""Delivering folded events to the host: each subscriber has a bounded queue of its own."""

import itertools
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar
from weakref import WeakSet

from ambient_awareness.actors.runtime.callbacks import Callback
from ambient_awareness.actors.runtime.faults import Faults, attempt
from ambient_awareness.actors.runtime.listener import Listener
from ambient_awareness.events import AlertEscalated, Event
from ambient_awareness.events.bus import Bus
from ambient_awareness.state import State
from ambient_awareness.state.alerts.alerts import standing_escalations

if TYPE_CHECKING:
    import asyncio

E = TypeVar("E", bound=Event)

CAPACITY = 65_536


class Queue(Generic[E]):
    """The events of one class that wait for one reader. When it is full, the oldest go."""

    def __init__(self, event_class: type[E], count_dropped: Callable[[int], None]) -> None:
        if not (isinstance(event_class, type) and issubclass(event_class, Event)):
            raise TypeError(f"expected an event class, such as events.Goal, not {event_class!r}")
        self._event_class, self._count_dropped = event_class, count_dropped
        self.events: deque[E] = deque(maxlen=CAPACITY)
        self.lock = threading.RLock()
        self.wake: Callable[[], None] = lambda: None
        self.wants_escalations = issubclass(AlertEscalated, event_class)
        self._escalations: dict[int, float] = {}  # When it heard of each, by a hash.

    def hear(self, folded: tuple[Event, ...], **_: Any) -> None:
        """On the aggregator's thread, but for the escalations that stand."""
        if wanted := [event for event in folded if isinstance(event, self._event_class)]:
            with self.lock:
                if self.wants_escalations:
                    wanted = [each for each in wanted if self._is_new(each)]
                if (excess := len(self.events) + len(wanted) - CAPACITY) > 0:
                    self._count_dropped(excess)
                self.events += wanted
            self.wake()

    def _is_new(self, event: Event) -> bool:
        """An escalation that stands is offered at each start, and may be on its way already."""
        if not isinstance(event, AlertEscalated):
            return True
        heard, name, at = self._escalations, hash((event.alert, event.key, event.user)), event.at
        if name in heard and (event.again or (at or 0) <= heard[name]):
            return False
        heard[name] = at or 0
        if len(heard) > CAPACITY:
            del heard[next(iter(heard))]
        return True


class Subscriber(Listener):
    """Calls one callback, in fold order, on its own thread. Its queue outlasts it."""

    def __init__(self, name: str, queue: Queue[Any], callback: Callback, faults: Faults) -> None:
        super().__init__(name, faults)
        self._queue, self._callback = queue, callback
        queue.wake = self.handle_soon
        if queue.events:
            self.handle_soon()

    def handle(self) -> None:
        # No more than wait now, or a flush would not end while events keep coming.
        for _ in range(len(self._queue.events)):
            if self.stopped:
                return
            self.busy_since = time.monotonic()
            with self._queue.lock:
                event = self._queue.events.popleft()
            _, error = attempt(partial(self._callback, event, given_up=lambda: self.stopped))
            if error is None or not self.stopped:
                self._faults.update(self.name, error)

    def finish(self) -> None:
        self._callback.close()

    def wait_handled(self, deadline: float) -> bool:
        """It does not wait when only the caller could deliver the events."""
        if self.is_caller or self._callback.needs_caller:
            return True
        self.wake()  # It may have had no thread so far.
        return super().wait_handled(deadline) or self.stopped


class Stream(Queue[E]):
    """An async iterator that hears events from when it is made, and ends when the loop stops."""

    _waiter: "asyncio.Future[None] | None" = None
    _ended = False

    def hear(self, folded: tuple[Event, ...], **_: Any) -> None:
        if not self._ended:
            super().hear(folded)
            if self.events:
                self._wake_reader()

    def end(self) -> None:
        self._ended = True
        self._wake_reader()

    def _wake_reader(self) -> None:
        if waiter := self._waiter:
            with suppress(RuntimeError):  # The reader's loop has closed.
                waiter.get_loop().call_soon_threadsafe(_resolve, waiter)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> E:
        import asyncio

        try:
            while True:
                self._waiter = asyncio.get_running_loop().create_future()
                if self.events:
                    return self.events.popleft()
                if self._ended:
                    raise StopAsyncIteration
                await self._waiter
        finally:
            self._waiter = None

    async def aclose(self) -> None:
        self.end()
        self.events.clear()


def _resolve(waiter: "asyncio.Future[None]") -> None:
    if not waiter.done():
        waiter.set_result(None)


class Subscriptions:
    """Every subscriber and stream of one instance. Subscribers outlast a stop and a start."""

    def __init__(self, bus: Bus, faults: Faults, state: Callable[[], State]) -> None:
        self._bus, self._faults, self._state = bus, faults, state
        self._wanted: dict[Queue[Any], tuple[str, Callback]] = {}
        self._actors: dict[Queue[Any], Subscriber] | None = None  # `None` while stopped.
        self._streams: WeakSet[Stream[Any]] = WeakSet()
        self._lock = threading.RLock()
        self.dropped = 0

    def _count_dropped(self, count: int) -> None:
        self.dropped += count

    def subscribe(self, event_class: type[E], callback: Callback) -> Callable[[], None]:
        queue = Queue(event_class, self._count_dropped)
        with self._lock:
            # Two lambdas must not share a name, or one's success would clear the other's fault.
            name = f"subscriber {callback.name} of {event_class.kind}"
            taken = {each for each, _ in self._wanted.values()}
            names = (name if n == 1 else f"{name} ({n})" for n in itertools.count(1))
            name = next(each for each in names if each not in taken)
            self._wanted[queue] = name, callback
            self._start(queue)
        self._bus.folded.connect(queue.hear, weak=False)
        self._catch_up([queue])

        def unsubscribe() -> None:
            self._bus.folded.disconnect(queue.hear)
            with self._lock:
                was_wanted = self._wanted.pop(queue, None)
                actor = (self._actors or {}).pop(queue, None)
            if actor:
                actor.stop()
            if was_wanted:
                self._faults.recover(name)

        return unsubscribe

    def stream(self, event_class: type[E]) -> Stream[E]:
        """Held weakly, so a stream that its reader has let go of hears nothing more."""
        stream = Stream(event_class, self._count_dropped)
        self._bus.folded.connect(stream.hear)
        with self._lock:
            self._streams.add(stream)
        self._catch_up([stream])
        return stream

    def _catch_up(self, listeners: Iterable[Queue[Any]]) -> None:
        if self._actors is not None and (late := [e for e in listeners if e.wants_escalations]):
            standing = tuple(standing_escalations(self._state()))
            for each in late:
                each.hear(standing)

    def catch_up(self) -> None:
        """Tell each listener of the escalations that stand, and that it has not heard."""
        with self._lock:
            listeners = [*self._wanted, *self._streams]
        self._catch_up(listeners)

    def _start(self, queue: Queue[Any]) -> None:
        if self._actors is not None:
            name, callback = self._wanted[queue]
            self._actors[queue] = Subscriber(name, queue, callback, self._faults)
            self._actors[queue].start_when_possible()

    def start(self) -> None:
        with self._lock:
            self._actors = {}
            for queue in self._wanted:
                self._start(queue)
        self.catch_up()

    def renew_locks(self) -> None:
        """In a forked child, where a thread that held one no longer exists."""
        self._lock = threading.RLock()
        for queue in self._wanted:
            queue.lock = threading.RLock()

    def actors(self) -> list[Subscriber]:
        with self._lock:
            return list((self._actors or {}).values())

    def wait_delivered(self, deadline: float) -> bool:
        outcomes = [actor.wait_handled(deadline) for actor in self.actors()]
        return all(outcomes)

    def undelivered(self) -> dict[str, int]:
        """By subscriber, how many events wait for it."""
        with self._lock:
            return {name: len(q.events) for q, (name, _) in self._wanted.items() if q.events}

    def stop(self) -> list[Subscriber]:
        """Returns the actors to join."""
        with self._lock:
            actors, self._actors = self.actors(), None
            streams = list(self._streams)
        for actor in actors:
            actor.stop()
        for stream in streams:
            stream.end()
        return actors
