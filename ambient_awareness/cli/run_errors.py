"""`ambient run --errors`: reporting the errors in a command's output."""

import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ambient_awareness.cli.sending import send
from ambient_awareness.cli.tap import Output, Tap
from ambient_awareness.link import folders

_STEP = 0.2  # Seconds between looks at the output. A stream that gave nothing in one has paused.
_GAP = 0.5  # Between reports.
_RECENT = 60  # An error that is older does not explain the command's end.
_MOST_SPOOLED = 100  # The rest of the spool is left to others.
_TAIL = 8192
# What says only that something else has failed.
_OF_WRAPPERS = re.compile(
    r"g?make(\[\d+\])?: (\*\*\* \[|Leaving)|npm (ERR!|error)|\W*ELIFECYCLE|error Command failed"
    r"|info Visit |error: (Recipe|script) |exit status \d"
)


class _Stream:
    def __init__(self, name: str) -> None:
        from ambient_awareness.actors.sources.logs.reading import ErrorReader

        self.reader = ErrorReader(log=name)
        self.tail, self.heard_at, self.skipped = b"", 0.0, 0


class ErrorReports:
    """It never raises. `note` is for the user, once the command has ended."""

    def __init__(self, name: str, taps: list[Tap], store: str | None) -> None:
        self._name, self._taps, self._store = name, taps, store
        self._streams: list[_Stream] = []
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._sent_at, self._error_at, self._is_spooled = 0.0, 0.0, False
        self.note: str | None = None

    def begin(self) -> None:
        with self._guard():
            self._thread.start()

    def end(self, has_failed: bool, is_hurried: Callable[[], bool]) -> None:
        """Returns once all of the command's output has been passed on, and reported."""
        self._ended.set()
        with suppress(RuntimeError):
            self._thread.join()
        outputs = [tap.take_last(is_hurried) for tap in self._taps]
        with self._guard():
            self._take_in(outputs)
            for stream in self._streams:
                stream.reader.end()
            self._report(idle_since=time.time())
            if has_failed:
                self._report_failure()
        for fault in filter(None, (each.fault for each in outputs)):
            self.note = f"some output was lost: {fault}"

    @contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.note = self.note or f"some errors were not reported: {error!r}"

    def _follow(self) -> None:
        with self._guard():
            self._streams = [_Stream(self._name) for _ in self._taps]
        while not self._ended.wait(_STEP):
            with self._guard():
                looked_at = time.time()
                self._take_in([tap.take() for tap in self._taps])
                if abs(looked_at - self._sent_at) >= _GAP and self._has_room():
                    self._report(idle_since=looked_at - _STEP / 2)

    def _take_in(self, outputs: list[Output]) -> None:
        now = time.time()
        for stream, (data, skipped, _) in zip(self._streams, outputs, strict=False):
            if skipped:  # It begins in the middle of a line.
                data = data[max(0, data.find(b"\n")) :]
                stream.skipped += skipped
            if data:
                stream.tail, stream.heard_at = (stream.tail + data[-_TAIL:])[-_TAIL:], now
                stream.reader.feed(data)

    def _has_room(self) -> bool:
        """While nobody reads the spool, the readers go on counting."""
        from ambient_awareness.actors.storage.spool_folders import waiting

        store = Path(folders.find_store(self._store))
        return not self._is_spooled or len(waiting(store)) < _MOST_SPOOLED

    def _report(self, idle_since: float) -> None:
        from ambient_awareness.events.codec import to_fields

        for stream in self._streams:
            found = stream.reader.report(is_idle=stream.heard_at <= idle_since)
            if found or stream.skipped:
                fields = to_fields(found) if found else {}
                skipped, stream.skipped = stream.skipped + fields.get("skipped", 0), 0
                if found and found.errors:
                    self._error_at = stream.heard_at
                self._send(fields | {"skipped": skipped, "at": stream.heard_at})

    def _report_failure(self) -> None:
        """Its last lines stand in for an error, where none was recognised."""
        from ambient_awareness.actors.sources.logs.found import Found
        from ambient_awareness.actors.sources.logs.kinds import Kinds
        from ambient_awareness.events.clipping import abridged
        from ambient_awareness.events.masking import safe_text

        if time.time() - self._error_at < _RECENT:
            return None
        # The one that spoke last, and of two that spoke together, stderr.
        for stream in sorted(self._streams, key=lambda each: each.heard_at)[::-1]:
            # Its first line may be cut, and part of a secret would not be masked.
            tail = stream.tail.partition(b"\n")[2] if len(stream.tail) == _TAIL else stream.tail
            text = safe_text(tail.decode(errors="replace"), 2 * _TAIL)
            lines = [abridged(each, 200) for each in text.splitlines() if each.strip()][-15:]
            if worded := [each.strip() for each in lines if re.search(r"[^\W\d_]{2}", each)]:
                reason = ([each for each in worded if not _OF_WRAPPERS.match(each)] or worded)[-1]
                id = "last lines " + Kinds().id_of(Found((reason,), None, lines))
                error = {"id": id, "reason": reason, "text": "\n".join(lines)}
                return self._send({"errors": [error | {"is_lasting": True}]})
        return None

    def _send(self, fields: dict[str, Any]) -> None:
        import orjson

        from ambient_awareness.actors.storage.spool import MAX_BYTES

        errors = [dict(e) for e in fields.get("errors", ())]
        event = fields | {"kind": "errors_logged", "log": self._name, "errors": errors}
        # To fit in the spool, the last kinds lose their text, and then their place.
        while errors and len(orjson.dumps(event)) > MAX_BYTES * 0.9:
            if not any(each.pop("text", None) for each in reversed(errors)):
                errors.pop()
        self._sent_at = time.time()
        self._is_spooled = send(folders.find_store(self._store), [event]).is_spooled
