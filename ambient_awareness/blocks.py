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
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from ambient_awareness.renderers.escaping import without_tags
from ambient_awareness.renderers.marks import (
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
from ambient_awareness.renderers.profiles import Audience, profile_named
from ambient_awareness.state.subjects.news import run_of
from ambient_awareness.turn import Request, Turn

if TYPE_CHECKING:
    from ambient_awareness.conversation import Conversation

_BLOCK = re.compile(r"<awareness>\n(.*)\n#([\w-]{6})~([^\n]*)\n</awareness>", re.DOTALL)
# A host may have changed its whitespace, or escaped it. Each try ends at the next tag: linear time.
_TAGGED = re.compile(
    r"(?:<|&lt;)awareness>(?:(?!(?:<|&lt;)/?awareness>).)*+(?:<|&lt;)/awareness>", re.DOTALL
)
_SIGNATURE = re.compile(r"#[\w-]{6}~")
_BASE = 2  # Characters of a signature.
_MAX_KNOWN = 24_576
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


class History:
    """Reads the blocks of one reader's history."""

    def __init__(self, conversation: Conversation, request: Request) -> None:
        conversation._refresh()
        page = conversation._reader.page
        profile = page.profile if request.profile is None else profile_named(request.profile)
        self._conversation, self._request = conversation, request
        self.profile = profile.name
        self._reader = reader_key(Audience(request.user, profile))
        self._runs = tuple(run for run, _ in reversed(page.state.runs)) or ("",)

    def is_ours(self, block: str) -> bool:
        return _verified(block, self._reader, self._runs) is not None

    def begin(
        self,
        blocks: Sequence[str],
        prompt: str,
        *,
        is_new: bool,
        retry_of: str | None = None,
        part_of: str | None = None,
        retells: bool = False,
    ) -> tuple[Turn, str | None]:
        """The turn for a model call, and the block to add for it, if there is anything to say.

        `blocks` are those in the history, oldest first, and `prompt` is the user's latest message.
        When that `is_new` a turn begins, unless it is a `retry_of` one. Otherwise its turn goes on,
        whose id is `part_of` if the caller knows it, and the block is an update. With `retells`, a
        history that was trimmed in the middle of a turn is told that turn's news again.
        """
        conversation, request = self._conversation, self._request
        if not is_new:
            conversation._catch_up()
        mark, base = self._mark(blocks)
        known, key, latest = conversation._begun, (self._reader, hash(prompt)), (self._reader, None)
        begun: Begun | None
        last = blocks[-1] if blocks else ""
        if len(known) > _MAX_KNOWN:
            known.clear()
        if is_new:
            turn = Turn(conversation, prompt, mark, request, retry_of)
            begun = known[key] = known[latest] = Begun(turn.id, turn._open().start())
        else:
            # Two conversations may have one prompt. Their last blocks tell them apart.
            begun = known.get((self._reader, hash((prompt, last)))) or known.get(key)
            # Trimming may have taken the prompt too.
            if retells and not base and (earlier := begun or known.get(latest)):
                mark = _earlier(mark, earlier.start)
            turn = Turn(conversation, None, mark, request, part_of or (begun.id if begun else None))
        block = self._block(turn, mark, base, is_new=is_new, has_blocks=bool(blocks))
        if begun:
            for said in (prompt, ""):  # A run that is resumed does not know its prompt.
                known[self._reader, hash((said, block or last))] = begun
        return turn, block

    def _block(
        self, turn: Turn, mark: Mark | None, base: str, *, is_new: bool, has_blocks: bool
    ) -> str | None:
        reading = turn._open()
        is_due = not reading.is_quiet if is_new else reading.is_worth_an_update()
        if not (is_due or reading.is_time_due()):
            turn._withhold()
            return None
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
        opening, closing = "<awareness>\n", f"{afresh}\n#{signature}~{parts}\n</awareness>"
        turn._give(opening, closing)
        return opening + reading.text + closing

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
