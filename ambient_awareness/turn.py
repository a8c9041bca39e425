"""A turn: read the briefing, and drain the news that was read once the model has answered."""

import itertools
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import TracebackType
from typing import Any, Self

from ambient_awareness.events import Event, FilesTouched, TurnCommitted, UserMessage
from ambient_awareness.events.entry import Entry
from ambient_awareness.events.fields import DEFAULT_USER
from ambient_awareness.events.masking import MAX_TEXT
from ambient_awareness.events.origin import ACTOR
from ambient_awareness.events.settings import Settings
from ambient_awareness.reading import Reader, user_name
from ambient_awareness.renderers.briefing import Briefing
from ambient_awareness.renderers.marks import write_mark
from ambient_awareness.renderers.page import Reading
from ambient_awareness.renderers.sections import slot_of
from ambient_awareness.renderers.slots import check_sections, section_names
from ambient_awareness.state import State
from ambient_awareness.state.section import Section

_MAX_POSTED = 2 * MAX_TEXT


class Conversation(ABC):
    """The calls that a live loop and a simulation share. Neither does I/O nor asks an actor."""

    def __init__(
        self, now: Callable[[], float], settings: Settings, extensions: Sequence[Section[Any]]
    ) -> None:
        self._now = now
        self._entry = Entry(each for section in extensions for each in section.events)
        self._reader = Reader(now, [slot_of(section) for section in extensions])
        self._section_names = section_names(extensions)
        check_sections(settings.sections or (), self._section_names)
        self._new_turn_ids()

    def _new_turn_ids(self) -> None:
        # Ids must differ from those of other runs, whose turns may be in a restored state.
        self._turn_ids = itertools.count(int.from_bytes(os.urandom(3)) * 10**9)

    @abstractmethod
    def emit(self, event: Event | Mapping[str, Any]) -> None: ...

    @abstractmethod
    def _post(self, event: UserMessage | TurnCommitted) -> None:
        """Take a turn's own event, whose text has yet to pass the entry step."""

    def _refresh(self) -> None:  # noqa: B027
        """Bring the reader up to date, where no actor does."""

    @property
    def state(self) -> State:
        """The state behind the published briefing."""
        return self._reader.page.state

    def briefing(self, user: str = DEFAULT_USER) -> Briefing:
        """The published briefing. Drains nothing."""
        self._refresh()
        return self._reader.briefing(user)

    def turn(
        self,
        text: str,
        *,
        user: str = DEFAULT_USER,
        since: str | None = None,
        sections: Iterable[str] | None = None,
        human: bool = True,
    ) -> "Turn":
        """A context manager, sync or async, around one exchange with the model.

        `since` is an earlier turn's `mark`, and limits the context to what changed. `sections`
        limits it to those sections and their news. With `human=False` the turn only looks,
        as does any turn that an investigator, a remedy or a job takes.
        """
        if not isinstance(text, str):
            raise TypeError(f"a turn's text must be a string, not {type(text).__name__}")
        only = None if sections is None else check_sections(sections, self._section_names)
        return Turn(self, text, user_name(user), since, only, human and not ACTOR.get())

    def engage(self, text: str, *, user: str = DEFAULT_USER) -> str:
        """A whole turn in one call. Returns its context."""
        with self.turn(text, user=user) as turn:
            return turn.context


class Turn:
    """Opens when it is entered or first read. Only the first `commit` or `abort` counts."""

    def __init__(
        self,
        conversation: Conversation,
        text: str,
        user: str,
        since: str | None,
        sections: tuple[str, ...] | None,
        human: bool,
    ) -> None:
        self._conversation, self._text, self._user = conversation, text, user
        self._since, self._sections, self._human = since, sections, human
        self._id = str(next(conversation._turn_ids))
        self._reading: Reading | None = None
        self._reply: str | None = None
        self._touched: list[str] = []
        self._ended = False

    def _open(self) -> Reading:
        if self._reading is None:
            conversation = self._conversation
            conversation._refresh()
            now = conversation._now()
            if self._since is None and self._sections is None:
                self._reading = conversation._reader.briefing(self._user)._reading
            else:
                self._reading = conversation._reader.read(
                    self._user, now, self._since, self._sections
                )
            if self._human:
                text = self._text[:_MAX_POSTED]
                fields = {
                    "at": now,
                    "source": None,
                    "text": text,
                    "user": self._user,
                    "turn": self._id,
                }
                conversation._post(UserMessage._unchecked(fields))
        return self._reading

    @property
    def context(self) -> str:
        """The text for the model."""
        return self._open().text

    @property
    def mark(self) -> str:
        """Store this with the conversation, and pass it as the next turn's `since`."""
        return write_mark(self._open().seen())

    def reply(self, text: str) -> None:
        """Note the model's answer, to be kept with the exchange."""
        self._reply = None if text is None else str(text)[:_MAX_POSTED]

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
        self._conversation.emit(FilesTouched(paths=tuple(names), after=after, final=self._ended))

    def _end(self) -> None:
        self._ended = True
        if self._touched:
            self._claim(self._touched)

    def commit(self) -> None:
        """Drain exactly the news that this turn read."""
        if self._ended:
            return
        # A turn that was never opened showed the model nothing.
        unread, reading = self._reading is None, self._open()
        self._end()
        if unread or not self._human:
            return
        conversation, view = self._conversation, reading.view
        read, interrupts = view.state.news_number, reading.interrupts_shown
        conversation._reader.drain(self._user, reading.cursor)
        fields = {
            "at": conversation._now(),
            "source": None,
            "turn": self._id,
            "user": self._user,
            "read": read,
            "sections": view.drains,
            "interrupts": interrupts,
            "reply": self._reply,
        }
        conversation._post(TurnCommitted._unchecked(fields))

    def abort(self) -> None:
        """Drain nothing: the user hears the same news next time."""
        if not self._ended:
            self._end()

    def __enter__(self) -> Self:
        self._open()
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
