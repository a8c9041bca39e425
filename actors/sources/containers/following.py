"""The errors in the logs of running containers."""

import threading
import time
from collections.abc import Callable, Iterator
from copy import deepcopy

from ambient_awareness.actors.sources.containers.container import Container
from ambient_awareness.actors.sources.containers.engine import Engine, Stream
from ambient_awareness.actors.sources.logs.reading import FRESH_S, ErrorReader
from ambient_awareness.events import ErrorsLogged
from ambient_awareness.events.frozen import evolve

MAX_FOLLOWED = 32  # Each takes a thread and a connection.
MAX_RATE = 20_000  # Lines a second, from one container.
_BACKLOG = 1000  # Lines.
_PAUSE = 0.2  # Seconds of silence that end an error.
_HEADER = 8  # Before each piece of a log that has no terminal. It ends with the piece's length.


class Follower:
    def __init__(
        self,
        engine: Engine,
        name: str,
        each: Container,
        since: float,
        reader: ErrorReader,
        wake: Callable[[], None],
    ) -> None:
        self.name, self.started, self.read_until = name, each.started, since
        self._reader, self._lock, self._wake = reader, threading.Lock(), wake
        self._is_tty, self._in_second, self._skipped = each.is_tty, 0, 0
        query = {"follow": 1, "stdout": 1, "stderr": 1, "tail": _BACKLOG, "since": f"{since:.6f}"}
        self.stream = Stream(engine, f"containers/{each.id}/logs", query, self._take, wake)

    def _take(self, data: bytes) -> bytes:
        text, start = (data, len(data)) if self._is_tty else (b"", 0)
        while (end := start + _HEADER + int.from_bytes(data[start + 4 : start + 8])) <= len(data):
            text, start = text + data[start + _HEADER : end], end
        now, lines = time.time(), text.count(b"\n")
        with self._lock:
            if int(now) != int(self.read_until):
                self._in_second = 0
            self._in_second, self.read_until = self._in_second + lines, now
            if self._in_second > MAX_RATE:
                self._skipped += lines
            else:
                self._reader.feed(text)
        self._wake()
        return data[start:]

    def report(self) -> ErrorsLogged | None:
        with self._lock:
            if not self.stream.is_open:
                self._reader.end()
            report = self._reader.report(is_idle=time.time() - self.read_until > _PAUSE)
            if self._reader.is_waiting:
                self._wake()
            skipped, self._skipped = self._skipped, 0
        if skipped:
            report = report or ErrorsLogged(log=self.name)
            return evolve(report, skipped=report.skipped + skipped)
        return report


class Logs:
    def __init__(self) -> None:
        self._followers: dict[str, Follower] = {}
        self._known: set[str] = set()  # The names whose backlog has been told.

    def follow(
        self,
        engine: Engine,
        running: list[tuple[str, Container]],
        wake: Callable[[], None],
        is_retry: bool,
    ) -> Iterator[ErrorsLogged]:
        """Services come first, and then the latest to start. Gives the backlogs of new ones."""
        running.sort(key=lambda pair: (not pair[1].is_service, -pair[1].started))
        chosen = {each.id: (name, each) for name, each in running[:MAX_FOLLOWED]}
        others = {each.id for _, each in running[MAX_FOLLOWED:]}
        for id in self._followers.keys() - chosen.keys():
            # The stream of one that has exited ends by itself, after its last words.
            if id in others or not self._followers[id].stream.is_open:
                yield from self._drop(id)
        backlogs: dict[str, list[str]] = {}  # One for all replicas, or the second would be news.
        opened = []
        for id, (name, each) in chosen.items():
            # One that has waited for its turn is read from about now.
            since = time.time() if each.is_inherited else max(each.started, time.time() - 30)
            if old := self._followers.get(id):
                if old.stream.is_open or not (is_retry or old.started != each.started):
                    continue
                yield from self._drop(id)
                since = old.read_until
            elif each.is_inherited and name not in self._known:
                backlogs.setdefault(name, []).append(id)
            opened.append((name, each, since))
        readers = {name: ErrorReader(name) for name, _, _ in opened}
        for name, ids in backlogs.items():
            logs = [engine.last_lines(id, _BACKLOG) for id in ids]
            lately = (engine.last_lines(id, 1, since=time.time() - FRESH_S) for id in ids)
            yield from readers[name].backlog(*logs, is_fresh=any(logs) and any(lately))
        self._known = {name for name, _ in chosen.values()}
        for name, each, since in opened:
            reader = deepcopy(readers[name])  # Each replica goes on with the backlog's kinds.
            self._followers[each.id] = Follower(engine, name, each, since, reader, wake)

    def _drop(self, id: str) -> Iterator[ErrorsLogged]:
        (follower := self._followers.pop(id)).stream.close()
        yield from filter(None, [follower.report()])

    def reports(self) -> Iterator[ErrorsLogged]:
        return filter(None, [each.report() for each in self._followers.values()])

    def gaps(self, running: int) -> Iterator[str]:
        if refused := {each.name for each in self._followers.values() if each.stream.is_refused}:
            names = ", ".join(sorted(refused)) if len(refused) <= 3 else f"{len(refused)} of them"
            yield f"logs cannot be read: {names}"
        if running > MAX_FOLLOWED:
            yield f"only {MAX_FOLLOWED} logs are followed"

    def close(self) -> None:
        for each in self._followers.values():
            each.stream.close()
