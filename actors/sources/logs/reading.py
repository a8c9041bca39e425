"""Finding the errors in a stream of bytes, from a file, a command or a container."""

import io
import re
from collections import Counter
from collections.abc import Iterable

from ambient_awareness.actors.runtime.gil import yielding_gil
from ambient_awareness.actors.sources.logs import plain, structured, traces
from ambient_awareness.actors.sources.logs.builds import Report, Rounds
from ambient_awareness.actors.sources.logs.excerpts import reason_of, text_of
from ambient_awareness.actors.sources.logs.found import Found
from ambient_awareness.actors.sources.logs.kinds import Kinds, true_of_all
from ambient_awareness.actors.sources.logs.scanning import candidates, cleaned
from ambient_awareness.events import ErrorsLogged, LoggedError
from ambient_awareness.events.evidence import MAX_KINDS
from ambient_awareness.events.masking import safe_text

PIECE = 1 << 16  # Also the longest line, of which the rest is not read.
_LONGEST_ERROR = 1 << 17
_OTHERS = "others"  # The id of the kinds for which a report has no room.
_PATIENCE = 20  # Idle reports, some 5 s, for which a traceback's end is awaited.
FRESH_S = 600  # A log that was written so lately is still being written.
_RECENT_LINES, _LONG_BACKLOG, _OUTAGE_COUNT = 50, 1000, 10

_Counted = tuple[str, Found, int]  # A kind's id, its example and its count.


class ErrorReader:
    """One stream's. It has no thread or clock, and its memory is bounded. One thread at a time."""

    def __init__(self, log: str) -> None:
        self._log, self._kinds, self._rounds = log, Kinds(), Rounds()
        self._rest = b""  # A line that has not ended.
        self._open: traces.Trace | Report | None = None
        self._words: tuple[str, str | None] = ("", None)  # Of the open error's first line.
        self._size = self._pauses = self._merges = 0
        self._counts = Counter[str]()
        self._examples: dict[str, Found] = {}
        self._told: set[str] = set()  # The kinds of the last report, whose text is known.

    def feed(self, data: bytes) -> None:
        """Any piece of the stream, which need not end with a line."""
        for start in range(0, len(data), PIECE):
            self._pauses = 0
            piece = data[start : start + PIECE]
            if len(self._rest) > PIECE and b"\r" in self._rest[:-1]:  # A progress bar.
                self._rest = self._rest[self._rest.rindex(b"\r", 0, -1) + 1 :]
            if len(self._rest) > PIECE:
                if (end := piece.find(b"\n")) < 0:
                    continue
                self._rest, piece = _without_half_a_secret(self._rest), piece[end:]
            lines, end_of_line, self._rest = (self._rest + piece).rpartition(b"\n")
            if end_of_line:
                self._read(cleaned(lines + end_of_line))
            elif b"\0" in self._rest:
                self._rest = self._rest.replace(b"\0", b"")

    def break_off(self) -> None:
        """What is fed next does not follow from what was, as after a gap."""
        self._rest = b""
        self._close()

    def end(self) -> None:
        """The stream has ended, so the next report has all that it held."""
        if self._has_last_words() or (self._open and self._rest):
            self._rest = _without_half_a_secret(self._rest)
            self.feed(b"\n")
        self._close()

    @property
    def is_waiting(self) -> bool:
        """Whether it holds an error that may go on, which reports with `is_idle` would end."""
        return self._open is not None or self._has_last_words()

    def report(self, *, is_idle: bool = False) -> ErrorsLogged | None:
        """What was found since the last one. `is_idle`: the stream has paused."""
        if is_idle:
            self._pause()
        over, self._rounds.over = tuple(sorted(self._rounds.over)), set()
        if not (self._counts or over):
            return None
        errors = self._errors(self._take())
        self._told = {each.id for each in errors}
        return ErrorsLogged(log=self._log, errors=errors, over=over)

    def backlog(self, *logs: bytes, is_fresh: bool) -> list[ErrorsLogged]:
        """The report of what the stream, or each replica, held before it was followed.

        An ordinary one follows it, if some kinds were not always there but are a present outage.
        """
        early: list[_Counted] = []
        late: list[_Counted] = []  # In the last quarter.
        last: list[_Counted] = []
        for data in logs:
            self.end()
            self.break_off()
            lines = io.BytesIO(data).readlines()
            end = max(0, len(lines) - _RECENT_LINES)
            quarter = min(end, len(lines) * 3 // 4)
            for counted, part in (early, lines[:quarter]), (late, lines[quarter:end]):
                for start in yielding_gil(range(0, len(part), 500)):
                    self.feed(b"".join(part[start : start + 500]))
                counted += self._take()
            self.feed(b"".join(lines[end:]))
            self._pause()
            last += self._take()
        old = {self._id_now(id, found) for id, found, _ in early} | {_OTHERS}
        recent = {self._id_now(id, found) for id, found, _ in last if is_fresh}
        self._add_again(early + late + last)
        over, self._rounds.over, self._told = self._rounds.over, set(), set()
        errors = [each for each in self._errors(self._take()) if each.id not in over]
        is_long = sum(data.count(b"\n") for data in logs) >= _LONG_BACKLOG
        outage = tuple(
            each
            for each in errors
            if is_long and each.id in recent - old and each.count >= _OUTAGE_COUNT
        )
        held = tuple(each for each in errors if each not in outage)
        ids = tuple(each.id for each in errors if each.id in recent)
        report = ErrorsLogged(log=self._log, errors=held, is_backlog=True, recent=ids)
        return [report] + [ErrorsLogged(log=self._log, errors=outage)] * bool(outage)

    def _pause(self) -> None:
        self._pauses += 1
        is_unfinished = isinstance(self._open, traces.Trace) and self._open.is_unfinished
        if not is_unfinished or self._pauses > _PATIENCE:
            self.end()

    def _errors(self, counted: list[_Counted]) -> tuple[LoggedError, ...]:
        return tuple(
            LoggedError(
                id=id,
                reason=reason_of(true_of_all(id, found)),
                place=found.place and safe_text(found.place, 200),
                count=count,
                text="" if id in self._told and not found.tool else text_of(found),
                is_lasting=bool(found.tool),
            )
            for id, found, count in counted
        )

    def _take(self) -> list[_Counted]:
        counted = [(id, found, self._counts[id]) for id, found in self._examples.items()]
        self._counts, self._examples = Counter(), {}
        return counted

    def _has_last_words(self) -> bool:
        """Whether the line that has not ended is an error as it stands."""
        line = cleaned(self._rest).decode(errors="replace").rstrip()
        if (fields := structured.fields_of(line)) is not None:
            return line.endswith("}") and structured.error_in(fields, line) is not None
        return plain.error_in(line) is not None

    def _read(self, data: bytes) -> None:
        starts, at = candidates(data, self._rounds.hints), 0
        while at < len(data):
            while starts and starts[-1] < at:
                starts.pop()
            if not self._open:
                if not starts:
                    return
                at = starts[-1]
            end = data.index(b"\n", at)
            line = plain.unwrapped(data[at:end].decode(errors="replace").rstrip().lstrip("\ufeff"))
            if not self._goes_on(line):
                hints = self._rounds.hints
                self._close()
                if hints != self._rounds.hints:
                    starts = [each for each in candidates(data, self._rounds.hints) if each >= at]
                if starts[-1:] == [at]:
                    self._begin(line)
            at = end + 1

    def _goes_on(self, line: str) -> bool:
        self._size += len(line) + 20
        if self._open and self._size < _LONGEST_ERROR and self._open.takes(line):
            self._open.lines.append(line)
            return True
        return False

    def _begin(self, line: str) -> None:
        self._size = len(line)
        if (fields := structured.fields_of(line)) is not None:
            if found := structured.error_in(fields, line):
                self._count(found)
        elif report := self._rounds.opens(line):
            self._open = report
        elif self._rounds.follows(line):
            return
        elif words := plain.error_in(line) or (traces.OPENING.search(line) and (line, None)):
            self._open, self._words = traces.Trace(line), words

    def _close(self) -> None:
        error, self._open = self._open, None
        if isinstance(error, Report):
            if not self._rounds.is_summary(found := error.found()):
                self._count(found)
        elif error:
            self._count(error.found(*self._words))

    def _count(self, found: Found) -> None:
        if found.reasons[-1] == "KeyboardInterrupt":
            return
        id = self._kinds.id_of(found)
        if self._merges != self._kinds.merges:  # The early variants join their general kind.
            self._merges = self._kinds.merges
            self._add_again(self._take())
        id = self._add(id, found, 1)
        if found.tool:
            self._rounds.add(id, found)

    def _id_now(self, id: str, found: Found) -> str:
        return id if id == _OTHERS else self._kinds.id_of(found)

    def _add_again(self, counted: Iterable[_Counted]) -> None:
        for id, found, count in counted:
            self._add(self._id_now(id, found), found, count)

    def _add(self, id: str, found: Found, count: int) -> str:
        if id not in self._counts and len(self._counts) >= MAX_KINDS - 1:
            id = _OTHERS
        self._counts[id] += count
        if found.place or id not in self._examples or not self._examples[id].place:
            self._examples[id] = found
        return id


def _without_half_a_secret(line: bytes) -> bytes:
    """The last word of a line that was cut may be too little of a credential to be masked."""
    start, space, word = line.rpartition(b" ")
    is_odd = re.search(rb"://|[A-Za-z]\d++[A-Za-z]", word) and not word.endswith(b"}")
    return start + space + "…".encode() if is_odd and start else line
