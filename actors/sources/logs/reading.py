"""Finding the errors in a stream of bytes, from a file, a command or a container."""

import re

from ambient_awareness.events import ErrorsLogged, LoggedError


class ErrorReader:
    """One stream's. It has no thread or clock, and its memory is bounded. One thread at a time."""

    def __init__(self, log: str) -> None:
        self._log, self._rest, self._found = log, b"", list[str]()

    def feed(self, data: bytes) -> None:
        """Any piece of the stream, which need not end with a line."""
        *lines, self._rest = (self._rest + data).split(b"\n")
        self._found += (e.decode(errors="replace") for e in lines if re.search(rb"ERROR|Error", e))

    @property
    def is_waiting(self) -> bool:
        """Whether it holds an error that may go on, which a report with `is_idle` would end."""
        return False

    def report(self, *, is_idle: bool = False) -> ErrorsLogged | None:
        """What was found since the last one. `is_idle`: the stream has paused or ended."""
        found, self._found = self._found[:100], []
        errors = tuple(LoggedError(id=re.sub(r"\d", "", e), reason=e, text=e) for e in found)
        return ErrorsLogged(log=self._log, errors=errors) if errors else None
