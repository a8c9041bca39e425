"""Blocks: what a history is sent, each with the part of its mark that changed.

    <awareness>
    THE CONTEXT
    #SIGNATURE~BASE~POSITION~TIME~ENTRY~...
    </awareness>

`BASE` is the start of the signature of the block before, and is empty in a whole briefing. So a
history that has lost a block shows it. The signature is keyed by the run's id, which no model or
user is shown, and covers the reader. So a block that was typed, or meant for another, is not read.
`inject` and the integrations all come through `begin`.
"""

from __future__ import annotations

import base64
import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from ambient_awareness.conversation.look import LocalLook, Look, Request
from ambient_awareness.conversation.marks import (
    ALL_LOST,
    Mark,
    digest,
    label_key,
    read_head,
    reader_key,
    with_entries,
    write_entry,
    write_head,
)
from ambient_awareness.conversation.recent import Recent
from ambient_awareness.conversation.turn import Turn
from ambient_awareness.renderers.escaping import without_tags
from ambient_awareness.renderers.profiles import Audience, profile_named
from ambient_awareness.state import State
from ambient_awareness.state.core.news import run_of

if TYPE_CHECKING:
    from ambient_awareness.conversation.engine import Engine, LocalEngine

_BLOCK = re.compile(r"<awareness>\n(.*)\n#([\w-]{6})~([^\n]*)\n</awareness>", re.DOTALL)
# A host may have changed its whitespace, or escaped it. Each try ends at the next tag: linear time.
_TAGGED = re.compile(
    r"(?:<|&lt;)awareness>(?:(?!(?:<|&lt;)/?awareness>).)*+(?:<|&lt;)/awareness>", re.DOTALL
)
_SIGNATURE = re.compile(r"#[\w-]{6}~")
_BASE = 2  # Characters of a signature.
_MAX_KNOWN = 8192
_AFRESH = "\nThis is a whole briefing: a line that is only in earlier blocks no longer applies."


def looks_like_block(text: object) -> bool:
    return isinstance(text, str) and text.startswith("<awareness>") and bool(_BLOCK.fullmatch(text))


def without_blocks(text: str) -> str:
    """The text without the blocks that stand anywhere in it, whoever they were for."""
    if "awareness>" not in text:
        return text
    rest = _TAGGED.sub(lambda found: "" if _SIGNATURE.search(found[0]) else found[0], text)
    # What stood around a block must not close up into another.
    return text if rest == text else without_tags(rest).rstrip()


class Signed(NamedTuple):
    signature: str
    run: str
    base: str
    parts: list[str]


class Begun(NamedTuple):
    """A turn's id, and how far its history had read before it."""

    id: str
    start: Mark


class RecentTurns:
    """Which turn an update belongs to, as a list of messages does not say. Any thread."""

    def __init__(self) -> None:
        self._latest: Recent[Begun] = Recent(_MAX_KNOWN)  # By reader.
        self._by_prompt: Recent[Begun] = Recent(_MAX_KNOWN)  # By reader and prompt.
        self._by_block: Recent[Begun] = Recent(2 * _MAX_KNOWN)  # By those and the last block.

    def begin(self, reader: str, prompt: str, begun: Begun) -> None:
        self._latest.put(reader, begun)
        self._by_prompt.put((reader, hash(prompt)), begun)

    def note_block(self, reader: str, prompt: str, block: str, begun: Begun) -> None:
        for said in (prompt, ""):  # A run that is resumed does not know its prompt.
            self._by_block.put((reader, hash(said), hash(block)), begun)

    def find(self, reader: str, prompt: str, block: str) -> Begun | None:
        """Two conversations may have one prompt. Their last blocks tell them apart."""
        found = self._by_block.get((reader, hash(prompt), hash(block)))
        return found or self._by_prompt.get((reader, hash(prompt)))

    def latest(self, reader: str) -> Begun | None:
        return self._latest.get(reader)


class ModelCall(NamedTuple):
    """The history's `blocks`, oldest first, and the user's latest message."""

    blocks: Sequence[str]
    prompt: str
    is_new: bool  # The prompt begins a turn. Otherwise the block is an update.
    turn: str | None = None  # The turn's id, if the caller knows it. A new one is then a retry.
    retells: bool = False  # A history that was trimmed in mid-turn is told that turn's news again.
    # In place of `blocks`, the history is sent a whole briefing, with all the news since these.
    rewound_to: Sequence[str] | None = None


class Answer(NamedTuple):
    turn: str
    since: Mark | None
    look: Look
    block: str | None


class History(ABC):
    """Reads the blocks of one reader's history."""

    has_keys = True  # A client that has never reached its server has none.

    def __init__(self, engine: Engine, request: Request) -> None:
        self._engine, self._request = engine, request
        self._read_keys()

    def _read_keys(self) -> None:
        self._engine.refresh()
        page, request = self._engine.reader.page, self._request
        profile = page.profile if request.profile is None else profile_named(request.profile)
        self.profile = profile.name
        self._reader = reader_key(Audience(request.user, profile))
        self._runs = runs_of(page.state)

    def is_ours(self, block: str) -> bool:
        return _verified(block, self._reader, self._runs) is not None

    def begin(self, call: ModelCall) -> tuple[Turn, str | None]:
        """The turn for a model call, and the block to add for it, if there is anything to say."""
        id, since, look, block = self.answer(call, str(next(self._engine.turn_ids)))
        return Turn.of(self._engine, self._request, id, since, look, bool(block)), block

    @abstractmethod
    def answer(self, call: ModelCall, new_id: str) -> Answer:
        """`new_id` is for the turn, if it has none yet."""


class LocalHistory(History):
    _engine: LocalEngine

    def answer(self, call: ModelCall, new_id: str) -> Answer:
        engine, reader, recent = self._engine, self._reader, self._engine.recent_turns
        mark, base = self._mark(call.blocks if call.rewound_to is None else call.rewound_to)
        if call.rewound_to is not None:
            mark, base = mark and mark._replace(lines=ALL_LOST), ""
        last = call.blocks[-1] if call.blocks else ""
        begun = None if call.is_new else recent.find(reader, call.prompt, last)
        if not call.is_new:
            engine.await_notes()
            # Trimming may have taken the prompt too.
            if call.retells and not base and (earlier := begun or recent.latest(reader)):
                mark = _earlier(mark, earlier.start)
        id = call.turn or (begun.id if begun else new_id)
        message = call.prompt if call.is_new and not call.turn else None
        look = engine.look(id, self._request, mark, message=message, is_update=not call.is_new)
        if call.is_new:
            recent.begin(reader, call.prompt, begun := Begun(id, look.reading.start()))
        block = None
        if look.is_worth_telling():
            before, after = self._wrapping(look, mark, base, has_blocks=bool(call.blocks))
            engine.record(id, look, before=before, after=after)
            block = before + look.text + after
        elif call.is_new:
            engine.record(id, look, is_sent=False)
        if begun:
            recent.note_block(reader, call.prompt, block or last, begun)
        return Answer(id, mark, look, block)

    def _wrapping(
        self, look: LocalLook, mark: Mark | None, base: str, *, has_blocks: bool
    ) -> tuple[str, str]:
        """What stands before and after the text in its block."""
        reading = look.reading
        after, before = reading.mark(), mark.lines if mark else {}
        entries = [
            entry
            for label, each in after.lines.items()
            if (entry := write_entry(label, each))
            != (label in before and write_entry(label, before[label]))
        ]
        entries += (label_key(label) for label in before if label not in after.lines)
        parts = "~".join([base, *write_head(after), *entries])
        afresh = _AFRESH if has_blocks and not base else ""
        signature = _sign(run_of(reading.view.state), self._reader, reading.text + afresh, parts)
        return "<awareness>\n", f"{afresh}\n#{signature}~{parts}\n</awareness>"

    def _mark(self, blocks: Sequence[str]) -> tuple[Mark | None, str]:
        """What the history has been shown, and the base for its next block."""
        chain: list[Signed] = []
        for block in reversed(blocks):
            if signed := _verified(block, self._reader, self._runs):
                chain.insert(0, signed)
                if not signed.base:
                    break
        if not chain:
            return None, ""
        links = (each.base == before.signature[:_BASE] for before, each in pairwise(chain))
        last, lines, is_whole = chain[-1], ALL_LOST, not chain[0].base and all(links)
        if is_whole:
            lines = with_entries({}, (entry for each in chain for entry in each.parts[2:]))
        mark = Mark(lines, self._reader, digest(last.run), *read_head(*last.parts[:2]))
        return mark, last.signature[:_BASE] if is_whole else ""


def runs_of(state: State) -> tuple[str, ...]:
    """The keys that a block may be signed with, newest first."""
    return tuple(run for run, _ in reversed(state.runs)) or ("",)


def _earlier(mark: Mark | None, start: Mark) -> Mark:
    is_before = (
        mark and mark.position and start.position and mark.position.last < start.position.last
    )
    return mark if mark and is_before else start


def _sign(run: str, reader: str, context: str, parts: str) -> str:
    signed = f"{reader}\n{context}\n{parts}".encode(errors="replace")
    code = hashlib.blake2s(signed, digest_size=6, key=run.encode()[:32]).digest()
    return base64.urlsafe_b64encode(code).decode()[:6]


@lru_cache(maxsize=1024)
def _verified(block: str, reader: str, runs: tuple[str, ...]) -> Signed | None:
    if found := _BLOCK.fullmatch(block):
        context, signature, parts = found.groups()
        for run in runs:
            if _sign(run, reader, context, parts) == signature:
                base, *rest = parts.split("~")
                return Signed(signature, run, base, rest)
    return None
