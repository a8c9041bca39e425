"""What the conversations in a repository know of each other.

Each has a folder, whichever store or worktree it uses. Its `card` says who it is and what it has
edited, and its `calls` are the claims of its tools. Neither holds a prompt or a command line.
A conversation writes only its own, so no lock is needed. One that cannot be read goes unmentioned.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ConfigDict, TypeAdapter

from ambient_awareness.coding.calls import Request
from ambient_awareness.coding.memo import Edit, Memo
from ambient_awareness.coding.others.agent_process import agent_above, is_running
from ambient_awareness.coding.tools.claims import Claim
from ambient_awareness.link import journal
from ambient_awareness.link.folders import conversations_of, make_private

LIVE_FOR = 30 * 60  # Seconds after its last hook.
LONGEST_CALL = 10 * 60
KEPT_FOR = 3 * 24 * 3600
MOST_KEPT = 50
_REPOSITORY_KEPT_FOR = 7 * 24 * 3600


class Card(NamedTuple):
    agent: str
    family: str
    is_sub: bool
    project: str
    process: list[Any] | None
    stage: str  # `working`, `waiting` for a prompt, or `closed`.
    edited: dict[str, float]  # As `Memo.uncommitted`.
    folder: str = ""
    active: float = 0.0  # When its last hook ran, which is the time of the card's file.


_CARDS = TypeAdapter(Card, config=ConfigDict(defer_build=True))


class Others:
    """As one conversation sees them at one hook. What cannot be read or written is done without."""

    def __init__(self, request: Request, memo: Memo, now: float) -> None:
        call = request["call"]
        self._memo, self._now = memo, now
        self._top = conversations_of(memo.project)
        self.folder = os.path.join(self._top, _digest(call["conversation"]))
        if call["moment"] in ("start", "prompt") or not memo.process:  # A resume has a new one.
            memo.process = agent_above(request["pid"])
        stage = {"close": "closed", "end": "waiting"}.get(call["moment"], "working")
        if call["moment"] == "start" and not call.get("is_sub"):
            stage = "waiting"
        family = _digest(call.get("family", call["conversation"]))
        self.own = Card(
            request["agent"],
            family,
            call.get("is_sub", False),
            memo.project,
            memo.process,
            stage,
            {},
        )

    def arrive(self) -> None:
        """At a first hook. A compacted history may have a new id, and its edits stay its own."""
        with suppress(OSError):
            _sweep(Path(self._top), self._now)
        for card in self.cards:
            if card.family == self.own.family and not (card.is_sub or self.own.is_sub):
                self._memo.edited |= {p: Edit(at, None, True) for p, at in card.edited.items()}

    def publish(self, claim: Claim | None) -> None:
        """`claim` is that of a tool which has just begun or ended."""
        text = json.dumps(self.own._replace(edited=self._memo.uncommitted())).encode()
        with suppress(OSError):
            self.write("card", text)
        if claim:
            self.publish_claim(claim)

    def publish_claim(self, claim: Claim) -> None:
        if claim.may_write or claim.has_lapsed:
            with suppress(OSError):
                self._make_folder()
                record = claim.dump() | {"at": self._now, "behind": [], "withheld": []}
                journal.append(f"{self.folder}/calls", record)

    def write(self, name: str, data: bytes) -> None:
        """In place, as a file system may flush a file that replaces another."""
        self._make_folder()
        with open(os.open(f"{self.folder}/{name}", os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
            file.write(data)
            file.truncate()

    def _make_folder(self) -> None:
        if not os.path.isdir(self.folder):
            make_private(self.folder)

    @cached_property
    def cards(self) -> list[Card]:
        """Of the others, live or not. The most recently active is first."""
        return sorted(cards_in(self._top, but=self.folder), key=lambda card: -card.active)

    @cached_property
    def live(self) -> list[Card]:
        """Other agents that are at work, or may go on at any time."""
        # The latest word of a family stands for its sub-agents, whose end no hook reports.
        stages = {card.family: card.stage for card in reversed(self.cards)}
        return [
            card
            for card in self.cards
            if stages[card.family] != "closed" and self._now - card.active < LIVE_FOR
            if not self.is_kin(card) and is_running(card.process)
        ]

    def is_kin(self, card: Card) -> bool:
        """Whether it is one agent with this: a sub-agent, its parent, or what this has replaced."""
        own = self.own
        if card.family == own.family:
            return True
        is_beside = card.stage == "working" and self._now - card.active < LONGEST_CALL
        is_one_process = own.process is not None and card.process == own.process
        return is_one_process and (card.is_sub or own.is_sub or not is_beside)

    def calls_since(self, time: float) -> Iterator[tuple[Card, Claim]]:
        """The others' tools that may have been running then or later."""
        return ((card, claim) for card in self.cards for claim in calls_of(card, time, self._now))


def cards_in(top: str, but: str = "") -> list[Card]:
    found = []
    with suppress(OSError), os.scandir(top) as entries:
        for folder in (each.path for each in entries if each.path != but):
            with suppress(OSError, ValueError, TypeError):
                info = os.stat(f"{folder}/card")
                found.append(_card(folder, info.st_mtime, info.st_size))
    return found


def calls_of(card: Card, time: float, now: float) -> Iterator[Claim]:
    if card.active <= time - LONGEST_CALL:
        return
    found: dict[tuple[str, float], Claim] = {}
    path, oldest = f"{card.folder}/calls", now
    with suppress(TypeError, KeyError):
        for record in journal.newest_first(path):
            if (oldest := record["at"]) < time - LONGEST_CALL:
                break
            found.setdefault((record["id"], record["start"]), Claim.load(record))
    if oldest > time and os.path.exists(f"{path}.old"):  # Its earlier calls are forgotten.
        yield Claim("", 0.0, False, end=oldest, is_open_ended=True)
    yield from found.values()


@lru_cache(maxsize=256)
def _card(folder: str, active: float, size: int) -> Card:
    card = _CARDS.validate_json(Path(folder, "card").read_bytes())
    return card._replace(folder=folder, active=active)


def _digest(conversation: str) -> str:
    return hashlib.sha256(conversation.encode(errors="replace")).hexdigest()[:16]


def _last_use(folder: Path) -> float:
    """Each hook writes its conversation's card, and each answer the repository's log."""
    written = (each for name in ("card", "*.jsonl") for each in folder.glob(name))
    return max(each.lstat().st_mtime for each in [folder, *written])


def _sweep(top: Path, now: float) -> None:
    """Forget the conversations that are old or too many, with the copies that they kept."""
    for repository in filter(Path.is_dir, top.parent.iterdir()):
        folders = filter(Path.is_dir, repository.iterdir())
        uses = sorted(((_last_use(each), each) for each in folders), reverse=True)
        if not uses and now - _last_use(repository) > _REPOSITORY_KEPT_FOR:
            shutil.rmtree(repository, ignore_errors=True)
        for place, (used, folder) in enumerate(uses):
            if place >= MOST_KEPT or now - used > KEPT_FOR:
                shutil.rmtree(folder, ignore_errors=True)
