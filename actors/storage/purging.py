"""Rewriting a recording without erased users and expired words, so that the rest still replays."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson

from ambient_awareness.actors.runtime.faults import Faults
from ambient_awareness.actors.runtime.gil import yielding_gil
from ambient_awareness.actors.storage.lines import joined, line_of
from ambient_awareness.actors.storage.parts import Parts, lines_in
from ambient_awareness.events import Event, InvalidEvent, UserErased, told
from ambient_awareness.events.base import owner_of
from ambient_awareness.events.core import NewsErased, UserRead
from ambient_awareness.events.entry import Entry
from ambient_awareness.events.fields import parse_time
from ambient_awareness.state import State, fold
from ambient_awareness.state.people.retention import (
    holds_words,
    without_words,
    word_times,
    wordless,
)
from ambient_awareness.state.people.section import Section
from ambient_awareness.state.snapshot import differences, dump_part, load_part, load_state
from ambient_awareness.state.trie import GONE
from ambient_awareness.state.upcast import format_of, upcast

Json = dict[str, Any]

FAULT = "recording purge"
_IN_PLACE_OF_TEXT: dict[str, Json] = {
    "user_message": {"text": "", "unnamed": True},
    "note": {"text": "(expired)"},
}


class Purger:
    """On the recorder's thread. What fails is tried again at the next erasure or expiry."""

    def __init__(self, parts: Parts, extensions: Sequence[Section[Any]], faults: Faults) -> None:
        self._parts, self._extensions, self._faults = parts, extensions, faults
        self._users: set[str] = set()
        self._before = 0.0
        self._words_since: dict[Path, float] = {}

    def purge(self, users: set[str], before: float, state: State) -> None:
        if not users and before == self._before:
            return
        self._users, self._before = self._users | users, before
        try:
            self._words_since = {path: self._purged(path) for path in self._parts.files()}
        except Exception as error:
            self._faults.report(FAULT, error, is_private=not isinstance(error, OSError))
            return
        self._faults.recover(FAULT)
        self._users = set()
        if (current := self._parts.path) in self._words_since:  # It may yet quote the state's.
            self._words_since[current] = min(self._words_since[current], state.words_since)

    def _purged(self, path: Path) -> float:
        """Gives the time of the oldest words that it may still hold."""

        def lines() -> Iterator[bytes]:
            return yielding_gil(joined(lines_in(path)))

        since = self._words_since.get(path) or _words_since(lines())
        users = self._users if self._users and _may_name(lines(), self._users) else set()
        if since >= self._before and not users:
            return since
        rewrite = _Pass(users, self._before, self._extensions)
        self._parts.rewrite(path, rewrite.lines(lines()), lambda: rewrite.has_changed)
        return rewrite.oldest


def _may_name(lines: Iterable[bytes], users: Collection[str]) -> bool:
    names = [orjson.dumps(user)[1:-1] for user in users]
    return any(name in line for line in lines for name in names)


def _words_since(lines: Iterator[bytes]) -> float:
    """A time before which a file holds no words. The header of 0.2.0 does not say it."""
    with suppress(ValueError, LookupError, StopIteration):
        if "words_since" in (header := orjson.loads(next(lines))):
            return float(header["words_since"])
        start = parse_time(header["start"]).timestamp()
        users = orjson.loads(next(lines))["snapshot"].get("users", {}).values()
        said = (each["at"] for user in users for each in user["exchanges"])
        return float(min([start, *said, *(user["placed_at"] or start for user in users)]))
    return 0.0


class _Pass:
    """Over one file. `oldest` is then the time of the oldest words that are left in it.

    All users' news is numbered together. So the pass folds the file, to say how far an erased
    user's events had taken the numbers, and other users' turns still drain what they did.
    """

    def __init__(
        self, users: Collection[str], before: float, extensions: Sequence[Section[Any]]
    ) -> None:
        self._users, self._before, self._extensions = users, before, extensions
        self._entry = Entry(each for section in extensions for each in section.events)
        self._state, self._start, self._format = State(), 0.0, 1
        self.oldest, self.has_changed = math.inf, False

    def lines(self, given: Iterable[bytes]) -> Iterator[bytes]:
        for line in given:
            try:
                fields = orjson.loads(line)
            except orjson.JSONDecodeError:
                # A line that was cut off cannot say whose it is.
                is_remark = line.lstrip()[:1] in (b"", b"#")
                self.has_changed |= not is_remark
                yield line if is_remark else b""
                continue
            kept = list(self._kept(fields)) if isinstance(fields, dict) else [fields]
            self.has_changed |= kept != [fields]
            yield from map(line_of, kept)

    def _kept(self, fields: Json) -> Iterable[Json]:
        if fields.get("kind") == told.KIND:
            return self._told(fields)
        if "kind" in fields:
            return self._event(fields)
        if "snapshot" in fields:
            return [fields | {"snapshot": self._snapshot(fields["snapshot"])}]
        if "start" in fields:
            self._start = parse_time(fields["start"]).timestamp()
            self._format = format_of(fields)
        return [fields]

    def _has_expired(self, at: float) -> bool:
        if at >= self._before:
            self.oldest = min(self.oldest, at)
        return at < self._before

    def _told(self, fields: Json) -> Iterator[Json]:
        if fields["user"] not in self._users and not self._has_expired(self._start + fields["at"]):
            if sum(self._has_expired(at) for _, at in fields.get("quotes", ())):
                record = told.told_from(fields | {"at": 0}).kept_from(self._before)
                fields = record.fields() | {"at": fields["at"]}
            yield fields

    def _event(self, fields: Json) -> Iterator[Json]:
        event, before = self._read(fields), self._state
        if event and self._users:
            self._state = fold(before, event, self._extensions, on_fault=lambda *_: None)
        is_theirs = owner_of(fields) in self._users
        if isinstance(event, UserRead) and not is_theirs:
            stored, oldest = wordless_user(event, self._before)
            self.oldest = min(self.oldest, oldest)
            yield fields | {"stored": stored}
        elif not is_theirs:
            has_expired = event and holds_words(event) and self._has_expired(event.at or 0)
            yield _wordless(fields) if has_expired else fields
        after = self._state
        if after.news_number != before.news_number and (
            is_theirs or any(after.users.get(u) != before.users.get(u) for u in self._users)
        ):
            yield {
                "at": before.now - self._start,
                "kind": NewsErased.kind,
                "last": after.news_number,
            }

    def _read(self, fields: Json) -> Event | None:
        """`None` for one of a section that this run lacks."""
        with suppress(InvalidEvent, TypeError):
            return self._entry.validate(
                fields | {"at": self._start + fields.get("at", 0)}, is_stored=True
            )
        return None

    def _snapshot(self, given: Json) -> Json:
        """Only what differs is written anew, so the values of absent sections stay."""
        current = upcast("state", given, self._format)
        state = self._state = load_state(current, self._extensions, on_loss=lambda *_: None)
        for user in self._users:
            state = fold(state, UserErased(user=user))
        state = without_words(state, self._before)
        times = (at for user in yielding_gil(state.users.values()) for at in word_times(user))
        self.oldest = min(self.oldest, min(times, default=math.inf))
        kept = {
            name: dict(each) if isinstance(each, dict) else each for name, each in given.items()
        }
        for field, key, value in differences(self._state, state):
            if value is GONE:
                del kept[field][key]
            elif field == "users":
                kept[field][key] = dump_part(field, value)
        return kept


def wordless_user(event: UserRead, before: float) -> tuple[str, float]:
    """Its `stored` without the words from before then, and the time of the oldest that are left."""
    if not event.stored:
        return "", math.inf
    stored = orjson.loads(event.stored)
    users = stored["state"].get("users", {})
    try:
        user = load_part("users", users[event.user])
    except (KeyError, ValueError):  # The fold leaves out a damaged entry, so its words can go.
        users.pop(event.user, None)
        return orjson.dumps(stored).decode(), math.inf
    kept = wordless(user, before)
    oldest = min(word_times(kept), default=math.inf)
    if kept is user:
        return event.stored, oldest
    users[event.user] = dump_part("users", kept)
    return orjson.dumps(stored).decode(), oldest


def _wordless(fields: Json) -> Json:
    kept = {name: each for name, each in fields.items() if name not in ("reply", "place", "habits")}
    return kept | _IN_PLACE_OF_TEXT.get(fields["kind"], {})
