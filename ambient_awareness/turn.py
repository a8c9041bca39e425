"""A turn: read the briefing, and drain the news that was read once the model has answered."""

from __future__ import annotations

import os
from collections.abc import Iterable
from types import TracebackType
from typing import TYPE_CHECKING, NamedTuple, Self

from ambient_awareness.events import FilesTouched, TurnCommitted, UserMessage
from ambient_awareness.events.fields import UNNAMED
from ambient_awareness.events.masking import MAX_TEXT
from ambient_awareness.events.thinking import without_thinking
from ambient_awareness.events.told import Told
from ambient_awareness.renderers.context import Facts, Reading
from ambient_awareness.renderers.marks import Mark, write_mark
from ambient_awareness.renderers.page import Page
from ambient_awareness.state.news_log import Cursor
from ambient_awareness.state.subjects.news import run_of

if TYPE_CHECKING:
    from ambient_awareness.conversation import Conversation

_MAX_POSTED = 2 * MAX_TEXT


class Request(NamedTuple):
    """What a turn is asked for, once that has been checked."""

    user: str
    sections: tuple[str, ...] | None
    profile: str | None
    facts: Facts | None
    human: bool
    is_anonymous: bool  # It named no user, so it keeps no words and is shown none.

    @property
    def reader(self) -> str:
        """The user as the turn gave it."""
        return UNNAMED if self.is_anonymous else self.user


class Turn:
    """Opens when it is entered or first read. Only the first `commit` or `abort` counts."""

    def __init__(
        self,
        conversation: Conversation,
        text: str | None,
        since: Mark | str | None,
        request: Request,
        id: str | None = None,
    ) -> None:
        """With no `text` it goes on with an earlier turn, and its context is an update.

        With an `id`, the user's message has been recorded already.
        """
        self._is_recorded = id is not None
        self._conversation, self._text, self._since = conversation, text, since
        self._request, self._id = request, id or str(next(conversation._turn_ids))
        self._reading: Reading | None = None  # The first, which is the context.
        self._latest: Reading | None = None  # The last that was shown.
        self._looked: tuple[Page | None, float] = None, 0.0  # At which page, and in which second.
        self._reply: str | None = None
        self._touched: list[str] = []
        self._ended = False
        self._opened_at = 0.0
        self._is_given = False  # Whether the context has gone to the host, or never will.

    def _open(self) -> Reading:
        if self._reading is None:
            conversation, request = self._conversation, self._request
            conversation._refresh()
            now, reader = conversation._now(), conversation._reader
            if self._since is None and request.sections is None and request.facts is None:
                reading = reader.briefing(request.reader, request.profile)._reading
            else:
                reading = self._read(now, self._since, is_update=self._text is None)
            self._reading = self._latest = reading
            self._opened_at = now
            self._looked = reading.view.page, reading.now
            if request.human and self._text is not None and not self._is_recorded:
                conversation._post(self._message(self._text, now))
        return self._reading

    def _message(self, text: str, now: float) -> UserMessage:
        fields = {
            "at": now,
            "source": None,
            "text": "" if self._request.is_anonymous else text[:_MAX_POSTED],
            "user": self._request.user,
            "turn": self._id,
            "unnamed": self._request.is_anonymous or None,
        }
        return UserMessage._unchecked(fields)

    def _read(self, now: float, since: Mark | str | None, *, is_update: bool) -> Reading:
        asked = self._request
        return self._conversation._reader.read(
            asked.reader,
            now,
            since,
            asked.sections,
            asked.profile,
            asked.facts,
            is_update=is_update,
        )

    def _give(self, before: str = "", after: str = "", *, is_sent: bool = True) -> Reading:
        """Put the context on record, with what an integration sends around it."""
        reading, is_update = self._open(), self._text is None
        if not self._is_given:
            self._is_given = True
            if self._conversation._told.receivers and (is_sent or not is_update):
                told = self._as_told(reading, self._opened_at, is_update=is_update)
                self._conversation._told.send(
                    told._replace(is_sent=is_sent, before=before, after=after)
                )
        return reading

    def _as_told(self, reading: Reading, at: float, *, is_update: bool) -> Told:
        profile = reading.view.audience.profile.name
        user, quotes = self._request.user, reading.quotes()
        return Told(at, self._id, user, profile, reading.text, is_update, quotes=quotes)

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
        return write_mark(self._mark())

    def _mark(self) -> Mark:
        first = self._open()
        if self._latest is None and isinstance(self._since, Mark):
            return self._since
        return (self._latest or first).mark()

    def update(self) -> str:
        """What has happened since this turn last looked, or "". For each later model call.

        It moves `mark`, and a commit drains what it gave.
        """
        conversation = self._conversation
        conversation._catch_up()
        conversation._refresh()
        now, (page, second) = conversation._now(), self._looked
        published = conversation._reader.page
        if self._ended or (published is page and second <= now < second + 1):
            return ""
        reading = self._read(now, self._mark(), is_update=True)
        self._looked = published, reading.now
        if not reading.is_worth_an_update():
            return ""
        self._latest = reading
        if conversation._told.receivers:
            conversation._told.send(self._as_told(reading, now, is_update=True))
        return reading.text

    def reply(self, text: str | None) -> None:
        """Note the model's answer, to be kept with the exchange. Its thinking is left out."""
        most = 0 if self._request.is_anonymous else _MAX_POSTED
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
        after = self._open().view.state.news_number
        self._conversation.emit(
            FilesTouched(
                paths=tuple(names), after=after, final=self._ended, user=self._request.user
            )
        )

    def _end(self) -> None:
        self._ended = True
        if self._touched:
            self._claim(self._touched)

    def commit(self) -> None:
        """Drain exactly the news that this turn read."""
        if self._ended:
            return
        # A turn that was never opened showed the model nothing.
        unread = self._reading is None
        self._open()
        self._end()
        if unread or not self._request.human:
            return
        conversation, drained = self._conversation, self._latest and self._latest.drained()
        event = self._committed(drained or Cursor())
        if drained and event.run == run_of(conversation._reader.page.state):
            conversation._reader.drain(event, drained)
        conversation._post(event)

    def _committed(self, drained: Cursor) -> TurnCommitted:
        reading, view = self._latest, (self._latest or self._open()).view
        fields = {
            "at": self._conversation._now(),
            "source": None,
            "turn": self._id,
            "user": self._request.user,
            "read": reading.view.state.news_number if reading else 0,
            "sections": reading.view.drains if reading else None,
            "interrupts": drained.interrupts,
            "reply": self._reply,
            "owed": drained.owed,
            "run": run_of(view.state),
            "as_customer": view.audience.profile.only_own,
        }
        return TurnCommitted._unchecked(fields)

    def _withhold(self) -> None:
        """The context is not sent after all, so a commit drains nothing."""
        self._give(is_sent=False)
        self._latest = None

    def abort(self) -> None:
        """Drain nothing: the user hears the same news next time."""
        if not self._ended:
            self._end()

    def __enter__(self) -> Self:
        self._give()
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if kind is None:
            self.commit()
        else:
            self.abort()

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self.__exit__(kind, error, traceback)
