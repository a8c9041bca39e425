"""A turn: read the briefing, and drain the news that was read once the model has answered."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

from ambient_awareness.conversation.look import Look, Request
from ambient_awareness.conversation.marks import Mark, write_mark
from ambient_awareness.events import FilesTouched, TurnCommitted, UserMessage
from ambient_awareness.events.core import TurnBegun
from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.masking import MAX_TEXT
from ambient_awareness.events.thinking import without_thinking

if TYPE_CHECKING:
    from ambient_awareness.conversation.engine import Engine

MAX_POSTED = 2 * MAX_TEXT
_NOTHING_READ = {"read": 0, "sections": None, "interrupts": (), "owed": ()}
# A turn's events are copies of these, as its request has been checked already.
_MESSAGE, _COMMIT = UserMessage(text=""), TurnCommitted(turn="-", read=0)


def message_of(turn: str, request: Request, text: str, now: float) -> UserMessage:
    text, unnamed = ("", True) if request.is_anonymous else (text[:MAX_POSTED], None)
    return evolve(_MESSAGE, at=now, text=text, user=request.user, turn=turn, unnamed=unnamed)


class Turn:
    """Opens when it is entered or first read. Only the first `commit` or `abort` counts."""

    def __init__(
        self,
        engine: Engine,
        request: Request,
        id: str,
        since: Mark | str | None,
        text: str | None = None,
    ) -> None:
        self._engine, self._request, self._id = engine, request, id
        self._since, self._text = since, text
        self._first: Look | None = None  # The context.
        self._last: Look | None = None  # The latest look, whether it was told or not.
        self._shown: Look | None = None  # The latest that was told.
        self._reply: str | None = None
        self._touched: list[str] = []
        self._ended = False
        self._is_on_record = False

    @classmethod
    def of(
        cls, engine: Engine, request: Request, id: str, since: Mark | None, look: Look, sent: bool
    ) -> Self:
        """For one who has taken the first look, and put it on record, `sent` or not."""
        turn = cls(engine, request, id, since)
        turn._first, turn._last, turn._shown = look, look, look if sent else None
        turn._is_on_record = True
        return turn

    def _open(self) -> Look:
        if self._first is None:
            look = self._engine.look(self._id, self._request, self._since, message=self._text)
            if self._text is None and self._request.human:
                self._engine.emit(TurnBegun(user=self._request.user))
            self._first = self._last = self._shown = look
        return self._first

    def _give(self) -> Look:
        look = self._open()
        if not self._is_on_record:
            self._is_on_record = True
            self._engine.record(self._id, look)
        return look

    @property
    def id(self) -> str:
        """Names the turn in a recording and on the page."""
        return self._id

    @property
    def context(self) -> str:
        """The text for the model."""
        return self._give().text

    @property
    def quiet(self) -> bool:
        """Whether `context` says nothing but the time."""
        return self._open().is_quiet

    @property
    def mark(self) -> str:
        """Store this with the conversation, and pass it as the next turn's `since`."""
        mark = self._mark()
        return write_mark(mark) if isinstance(mark, Mark) else mark or ""

    def _mark(self) -> Mark | str | None:
        first = self._open()
        if self._shown is None and self._since is not None:
            return self._since
        return (self._shown or first).mark() or self._since

    def update(self) -> str:
        """What has happened since this turn last looked, or "". For each later model call.

        It moves `mark`, and a commit drains what it gave.
        """
        if self._ended or self._engine.is_current(self._last or self._open()):
            return ""
        look = self._last = self._engine.look(self._id, self._request, self._mark(), is_update=True)
        if not look.is_worth_telling():
            return ""
        self._shown = look
        self._engine.record(self._id, look)
        return look.text

    async def aupdate(self) -> str:
        """`update` for an async host, which may have to ask a database or a server."""
        return await self._engine.off_the_loop(self.update)

    def reply(self, text: str | None) -> None:
        """Note the model's answer, to be kept with the exchange. Its thinking is left out."""
        most = 0 if self._request.is_anonymous else MAX_POSTED
        self._reply = None if text is None else without_thinking(str(text))[:most]

    def touched(self, paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]]) -> None:
        """The agent edits these files or folders in this turn, so that is not news.

        Call it before or after the edit. A relative path starts at a workspace or at this folder.
        """
        names = []
        for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
            folder, name = os.path.split(os.path.abspath(path))
            spellings = os.path.normpath(path), os.path.join(os.path.realpath(folder), name)
            names += [each.replace(os.sep, "/") for each in spellings]
        self._touched += names
        self._claim(names)

    def _claim(self, names: list[str]) -> None:
        after, user = self._open().receipt()["read"], self._request.user
        self._engine.emit(
            FilesTouched(paths=tuple(names), after=after, final=self._ended, user=user)
        )

    def commit(self) -> None:
        """Drain exactly the news that this turn read."""
        if self._ended:
            return
        was_read = self._first is not None  # Or it showed the model nothing.
        first = self._open()
        self.abort()
        if was_read and self._request.human:
            receipt = self._shown.receipt() if self._shown else first.receipt() | _NOTHING_READ
            event = evolve(_COMMIT, at=self._engine.now(), turn=self._id, user=self._request.user)
            self._engine.commit(evolve(event, reply=self._reply, **receipt), self._shown)

    def abort(self) -> None:
        """Drain nothing: the user hears the same news next time."""
        if not self._ended:
            self._ended = True
            if self._touched:
                self._claim(self._touched)

    def __enter__(self) -> Self:
        self._give()
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: Any) -> None:
        if kind is None:
            self.commit()
        else:
            self.abort()

    async def __aenter__(self) -> Self:
        return await self._engine.off_the_loop(self.__enter__)

    async def __aexit__(self, kind: type[BaseException] | None, *details: Any) -> None:
        self.__exit__(kind)
