"""`inject`: one model call of any framework that has a list of messages."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import TracebackType
from typing import TYPE_CHECKING, Any

from ambient_awareness.conversation import messages as shapes
from ambient_awareness.conversation.blocks import History, ModelCall
from ambient_awareness.conversation.look import Request
from ambient_awareness.conversation.turn import Turn

if TYPE_CHECKING:
    from ambient_awareness.conversation.engine import Engine

_READERS: dict[int, list[tuple[str, str]]] = {}  # Of each `inject` that is open, by its list's id.
_LOCK = threading.Lock()


@contextmanager
def _reserved(messages: shapes.Messages, reader: tuple[str, str]) -> Iterator[None]:
    """Any request may be made from the list until the `with` ends, so it has one reader."""
    with _LOCK:
        readers = _READERS.setdefault(id(messages), [])
        if readers and reader not in readers:
            raise RuntimeError(
                "this list of messages is inside inject for another user or profile, whose "
                "request would carry this one's block: give each conversation a list of its own"
            )
        readers.append(reader)
    try:
        yield
    finally:
        with _LOCK:
            readers.pop()
            if not readers:
                del _READERS[id(messages)]


class Injection:
    def __init__(
        self,
        engine: Engine,
        messages: shapes.Messages,
        request: Request,
        api: shapes.Api | None,
    ) -> None:
        if not isinstance(messages, list):
            raise TypeError(f"messages must be a list, not {type(messages).__name__}")
        self._engine, self._messages, self._request = engine, messages, request
        self._text_type = shapes.text_type(messages, api) or "text"
        self._swapped: tuple[Any, Any] | None = None  # The last message, without and with a block.
        self._begun: tuple[object, tuple[object, str]] | None = None

    def __enter__(self) -> Turn:
        with self._reserving() as history:
            return self._begin(history)

    async def __aenter__(self) -> Turn:
        with self._reserving() as history:
            return await self._engine.off_the_loop(lambda: self._begin(history))

    @contextmanager
    def _reserving(self) -> Iterator[History]:
        """The list stays reserved until `__exit__`, unless the turn cannot begin."""
        history = self._engine.history(self._request)
        with ExitStack() as stack:
            stack.enter_context(_reserved(self._messages, (self._request.user, history.profile)))
            yield history
            self._reservation = stack.pop_all()

    def _begin(self, history: History) -> Turn:
        messages = self._messages
        if messages:
            shapes.check(messages[-1])
        for index, message in enumerate(messages):
            # For good, since a host may also send the list after the `with`.
            message = shapes.keeping_blocks(message, history.is_ours)
            messages[index] = shapes.retyped(message, self._text_type)
        if messages and not history.has_keys:  # The newest is where a user would type one.
            messages[-1] = shapes.keeping_blocks(messages[-1], lambda block: False)
        self._escape_newest()
        if not (messages and shapes.can_take_a_block(messages[-1])):
            # The model is going on with its own message, so there is nowhere to tell it anything.
            turn = str(next(self._engine.turn_ids))
            look = self._engine.look(turn, self._request, None, is_update=True)
            self._turn = Turn.of(self._engine, self._request, turn, None, look, sent=False)
            return self._turn
        last = messages[-1]
        blocks = [block for message in messages for block in shapes.blocks_of(message)]
        prompt = next(
            (shapes.text_of(each) for each in messages[::-1] if shapes.is_prompt(each)), ""
        )
        newest = next((each for each in messages[::-1] if not shapes.is_instruction(each)), None)
        is_new = shapes.is_prompt(newest) and not shapes.blocks_of(last)
        # A call that failed, or had no block, leaves no sign in the list that its turn has begun.
        place = self._request.user, id(newest), len(messages)
        _, earlier = self._engine.unanswered.get(place) or (None, None)
        self._turn, block = history.begin(
            ModelCall(blocks, prompt, is_new, earlier if is_new else None, retells=True)
        )
        if is_new and self._request.human:
            self._begun = place, (newest, self._turn.id)  # Kept, so no other message gets its id.
        if block:
            messages[-1] = shapes.with_block(last, block, self._text_type)
            self._swapped = last, messages[-1]
        return self._turn

    def _escape_newest(self) -> None:
        """In each message since the model last spoke, as several tools may have answered."""
        messages = self._messages
        for index in reversed(range(len(messages))):
            if shapes.is_prompt(messages[index]) or shapes.is_result(messages[index]):
                ours = len(shapes.blocks_of(messages[index]))
                messages[index] = shapes.escaped(messages[index], ours)
            elif index < len(messages) - 1 and not shapes.is_instruction(messages[index]):
                break  # The last may be the start of an answer, which the host wrote.

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        with self._reservation:
            self._end(error, has_failed=kind is not None)
            self._turn.__exit__(kind, error, traceback)

    def _end(self, error: BaseException | None, *, has_failed: bool) -> None:
        if self._begun and (has_failed or not self._swapped):
            self._engine.unanswered.put(*self._begun)
        if has_failed and self._swapped:
            for index, message in enumerate(self._messages):
                if message is self._swapped[1]:
                    self._messages[index] = self._swapped[0]
            if error and getattr(error, "status_code", None) in (400, 422):
                self._name_the_api(error)

    def _name_the_api(self, refusal: BaseException) -> None:
        """Plain messages do not show their API, so the provider is the first who can object."""
        if shapes.text_type(shapes.strip(self._messages), None) is None:
            other = "'responses'" if self._text_type == "text" else "'chat' or 'anthropic'"
            refusal.add_note(
                f"inject added a part of the type {self._text_type!r}. "
                f"If that is what was refused, give inject api={other}."
            )

    async def __aexit__(self, *exception: Any) -> None:
        self.__exit__(*exception)
