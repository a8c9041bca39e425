"""What git has begun and not finished, from the files in which it keeps its place."""

import re
from collections.abc import Callable, Iterator, Sequence
from os.path import join
from typing import Literal

from ambient_awareness.actors.sources.git.refs import SHA, Refs, short_name
from ambient_awareness.actors.sources.git.status import OperationName
from ambient_awareness.actors.sources.worktree.layout import Layout
from ambient_awareness.actors.sources.worktree.safe_open import read_optional
from ambient_awareness.events.git import Operation

# From a commit and names that it may have, to the first that it does have, or else its id.
Namer = Callable[[bytes, Sequence[bytes]], str]


class Operations:
    def __init__(self, layout: Layout, refs: Refs, name: Namer) -> None:
        self._layout, self._has, self._refs, self._name = layout, layout.has, refs, name

    def __iter__(self) -> Iterator[Operation]:
        """There may be several, such as a merge within a rebase."""
        if self._has(b"rebase-merge"):
            yield self._rebase(b"rebase-merge/", b"msgnum", b"end")
        elif self._has(b"rebase-apply/rebasing"):
            yield self._rebase(b"rebase-apply/", b"next", b"last")
        elif self._has(b"rebase-apply/applying"):
            is_empty = self._has(b"rebase-apply/patch") and not self._text(b"rebase-apply/patch")
            yield Operation(
                kind="am",
                step=self._number(b"rebase-apply/next"),
                steps=self._number(b"rebase-apply/last"),
                stopped="empty" if is_empty else None,
            )
        if self._has(b"MERGE_HEAD"):  # a file even where the refs are in a reftable
            yield self._merge()
        yield from self._picks()
        if self._has(b"BISECT_LOG"):
            yield Operation(kind="bisect", branch=short_name(self._text(b"BISECT_START")) or None)

    def _rebase(self, folder: bytes, step: bytes, steps: bytes) -> Operation:
        branch, onto = self._text(folder + b"head-name"), self._text(folder + b"onto")
        starts = (move for move in self._refs.log(b"HEAD") if b"(start): checkout " in move.message)
        given = [move.message.rpartition(b" ")[2] for move in starts if move.sha == onto][:1]
        stopped: Literal["conflict", "edit"] | None = None
        if self._has(b"MERGE_MSG") or folder == b"rebase-apply/":
            stopped = "conflict"
        elif self._has(folder + b"amend"):
            stopped = "edit"
        return Operation(
            kind="rebase",
            branch=short_name(branch) if branch.startswith(b"refs/") else None,
            target=self._name(onto, given) if SHA.fullmatch(onto) else None,
            step=self._number(folder + step),
            steps=self._number(folder + steps),
            interactive=self._has(folder + b"interactive"),
            stopped=stopped,
            autostash=self._has(folder + b"autostash"),
        )

    def _merge(self) -> Operation:
        quoted = re.findall(rb"'(\S+?)'", self._text(b"MERGE_MSG").partition(b"\n")[0][:1000])
        heads = SHA.findall(self._text(b"MERGE_HEAD"))[:10]
        return Operation(
            kind="merge",
            target=", ".join(self._name(sha, quoted) for sha in heads) or None,
            stopped="conflict",
            autostash=bool(self._refs.sha(b"MERGE_AUTOSTASH")),
        )

    def _picks(self) -> Iterator[Operation]:
        todo = re.findall(rb"^(p|revert)(?:ick)? ", self._text(b"sequencer/todo"), re.MULTILINE)
        kinds: tuple[tuple[OperationName, bytes, bytes], ...] = (
            ("cherry-pick", b"CHERRY_PICK_HEAD", b"p"),
            ("revert", b"REVERT_HEAD", b"revert"),
        )
        for kind, ref, word in kinds:
            # The commit that it stopped at stays first in the list, even once it is committed.
            sha, listed = self._refs.sha(ref), todo.count(word)
            if sha or listed:
                yield Operation(
                    kind=kind,
                    target=short_name(sha) if sha else None,
                    left=max(listed - 1, 0),
                    stopped="conflict" if sha else None,
                )

    def _text(self, name: bytes) -> bytes:
        return read_optional(join(self._layout.git_dir, name)).strip()

    def _number(self, name: bytes) -> int | None:
        text = self._text(name)
        return int(text) if text.isdigit() and len(text) < 10 else None


def main_operation(operations: Sequence[Operation]) -> OperationName | None:
    """For `Checkout.operation`, which knows neither `am` nor the pause between two picks."""
    for each in operations:
        if each.kind != "am" and (each.target or each.kind not in ("cherry-pick", "revert")):
            return each.kind
    return None
