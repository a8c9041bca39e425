"""Which errors a conversation is told of. Time says little of a dev server, so this goes by edits.

An error is told when it is first seen, and again when it comes back after an edit that might have
mended it. "Since your edit" says when, and not why.
"""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple
from zlib import crc32

from ambient_awareness.coding.memo import Memo
from ambient_awareness.coding.muting import is_alert_muted, is_muted
from ambient_awareness.coding.tools.paths import path_in
from ambient_awareness.renderers.escaping import clean, path_end
from ambient_awareness.renderers.line import count_of, first_of, joined
from ambient_awareness.renderers.logs import reason_words, time_words
from ambient_awareness.state import State
from ambient_awareness.state.by_user import owned
from ambient_awareness.state.durations import HOUR
from ambient_awareness.state.evidence.error_kinds import ErrorKind
from ambient_awareness.state.workspace.file_history import UNKNOWN_CONTENT
from ambient_awareness.state.workspace.litter import is_output
from ambient_awareness.state.workspace.workspaces import Change

_WITHIN = 600  # Seconds after an edit. A server may show an error only when it is next asked.
_BESIDE = 1  # Seconds between a failed request and the error that says why.
_MOST_NAMED = 3
_REPEATING = 3  # The end of an error that came less often says nothing.
_MISSING = re.compile(r'Failed to resolve import "(?:[.@~]+|\.\.(?:/\.\.)+)(/[^".][^"]*)"')


class Known(NamedTuple):
    """A kind, as a conversation's last hook found it."""

    last: float
    reason: int  # A checksum.
    stands: bool  # It was told, and its end has not been.


class ErrorNews:
    def __init__(self, state: State, memo: Memo, mute: Sequence[str], user: str) -> None:
        self._state, self._memo, self._mute, self._user = state, memo, mute, user

    def remarks(self) -> Iterator[str]:
        """One for each log that has something to tell. The memo then counts it as known."""
        before, self._memo.errors = self._memo.errors, {}
        for name, log in self._state.logs.items():
            if is_alert_muted(f"logs:{name}", self._mute):
                continue
            fresh, gone = list[tuple[ErrorKind, Known | None]](), list[ErrorKind]()
            kinds = {id: self._as_it_stands(kind) for id, kind in log.kinds.items()}
            for id, kind in kinds.items():
                known = Known(*before[key]) if (key := f"{name} {id}") in before else None
                if kind.status == "usual" and not known:
                    continue
                stands = bool(known and known.stands)
                if self._is_worth_telling(kind, known):
                    stands = not (self._is_own(kind.log, kind.last) or self._is_muted(kind))
                    fresh += [(kind, known)] * stands
                elif stands and not kind.is_active:
                    gone, stands = [*gone, kind], False
                self._memo.errors[key] = Known(kind.last, _checksum(kind), stands)
            left = sum(e.is_active and e.is_lasting for e in kinds.values())
            left += sum(not (e.is_lasting or e.is_symptom) for e, _ in fresh)
            if text := joined([self._of_fresh(fresh), self._of_gone(name, gone, left)]):
                yield f"Errors: {clean(name, 40)}: {text}"

    def _as_it_stands(self, kind: ErrorKind) -> ErrorKind:
        """Vite does not name a missing file when it has been made."""
        if kind.is_active and (missing := _MISSING.match(kind.reason)):
            for _, name in self._edits_between(kind.last, self._state.now):
                stem = os.path.splitext(name)[0]
                names = name, stem, stem.removesuffix("/index")
                if any(f"/{each}".endswith(missing[1]) for each in names):
                    return kind.ended(is_mended=True)
        return kind

    def _is_worth_telling(self, kind: ErrorKind, known: Known | None) -> bool:
        if kind.is_mended or (kind.is_lasting and not kind.is_active):
            return False
        if kind.is_symptom and self._is_explained(kind):
            return False
        if known is None:
            return self._may_still_hold(kind)
        if kind.last <= known.last:
            return False
        edits = self._edits_between(known.last, kind.last)
        in_its_file = sum(_is_in(kind, name) for _, name in edits)
        if kind.is_lasting:  # A watcher repeats it after each edit that has not mended it.
            is_another = kind.since > known.last or _checksum(kind) != known.reason
            return is_another or in_its_file > 1 or not known.stands
        # With one edit elsewhere it has only gone on. With more, one may have mended it.
        has_returned = len(edits) > 1 or (kind.since > known.last and not known.stands)
        return bool(in_its_file) or (has_returned and kind.status != "usual")

    def _is_explained(self, request: ErrorKind) -> bool:
        return any(
            abs(each.last - request.last) <= _BESIDE and each.status != "usual"
            for each in self._state.logs[request.log].kinds.values()
            if not each.is_symptom
        )

    def _may_still_hold(self, kind: ErrorKind) -> bool:
        task, now = self._state.tasks.get(owned(kind.log, None)), self._state.now
        edits = self._edits_between(kind.last, now)
        if kind.is_active and not (task and task.status != "running"):
            return not any(_is_in(kind, name) for _, name in edits)
        return now - kind.last < HOUR and not (edits or (task and task.stopped))

    def _of_fresh(self, fresh: list[tuple[ErrorKind, Known | None]]) -> str:
        """The latest first. A failed request is only told if nothing says why."""
        fresh = [each for each in fresh if not each[0].is_symptom] or fresh
        if not fresh:
            return ""
        fresh.sort(key=lambda each: -each[0].last)
        kind, known = fresh[0]
        reasons = [reason_words(each) for each, _ in fresh[:_MOST_NAMED]]
        when = [time_words(self._state, kind, self._user), kind.status.replace("earlier", "")]
        if known:
            has_changed = known.stands and kind.is_lasting and _checksum(kind) != known.reason
            when = ["changed" if has_changed else "again"]
        edit = self._own_edit_before(kind, known)
        blame = edit and f"since your edit of {path_end(edit, 60)}"
        return joined([first_of(reasons, len(fresh), "; "), *when, blame], ", ")

    def _of_gone(self, log: str, gone: list[ErrorKind], left: int) -> str:
        if (mended := [e for e in gone if e.is_mended]) and not self._has_run(log):
            return f"{count_of(len(mended), 'error')} gone, {left or 'none'} left"
        quiet = [e for e in gone if e.count >= _REPEATING and not (e.is_lasting or e.is_mended)]
        reasons = [reason_words(each, 60) for each in quiet[:1]]
        return f"has stopped logging {first_of(reasons, len(quiet))}" if quiet else ""

    @cached_property
    def _edits(self) -> list[tuple[float, str]]:
        """The time and the file of each, whoever made it, the earliest first."""
        workspace = self._state.workspaces.get(self._memo.project)
        history = workspace.history.items() if workspace else ()
        return sorted((at, n) for n, each in history if not is_output(n) for at in _saves(each))

    def _edits_between(self, start: float, end: float) -> list[tuple[float, str]]:
        return [each for each in self._edits if start < each[0] <= end]

    def _own_edit_before(self, kind: ErrorKind, known: Known | None) -> str | None:
        """The file that the error names, or else the last to change, if that edit is its own."""
        end = kind.last if known else kind.since
        edits = self._edits_between(max(end - _WITHIN, known.last if known else 0), end)
        if not edits or (kind.status == "earlier" and not known):
            return None
        time, name = ([each for each in edits if _is_in(kind, each[1])] or edits)[-1]
        memo = self._memo
        path = path_in(memo.project, name)
        own, is_shared = memo.edited.get(path), path in memo.theirs or path in memo.untold
        return name if own and (own.time == time or (own.time > time and not is_shared)) else None

    def _is_muted(self, kind: ErrorKind) -> bool:
        if not (self._mute and kind.place):
            return False
        names = {kind.place.rpartition(":")[0], *(n for _, n in self._edits if _is_in(kind, n))}
        return any(is_muted(name, self._mute) for name in names)

    def _is_own(self, log: str, at: float) -> bool:
        """Whether the model has seen it in the output of its own command."""
        return any(
            log in e.tasks and e.start <= at and not e.is_background for e in self._memo.claims
        )

    def _has_run(self, log: str) -> bool:
        return self._is_own(log, self._state.now)


def _saves(changes: Sequence[Change]) -> Iterator[float]:
    """A file that is written in place is empty for a moment, which a watcher may see."""
    for change, following in pairwise(changes):
        left = following.before
        if left is None or left == UNKNOWN_CONTENT or left[1]:  # The last is its size.
            yield change.time
    yield from (each.time for each in changes[-1:])


def _checksum(kind: ErrorKind) -> int:
    return crc32(kind.reason.encode())


def _is_in(kind: ErrorKind, name: str) -> bool:
    return bool(kind.place and f"/{name}".endswith(f"/{kind.place.rpartition(':')[0]}"))
