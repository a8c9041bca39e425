"""`inject`: one model call of any framework that has a list of messages."""

from __future__ import annotations

from types import TracebackType
from typing import TYPE_CHECKING, Any

from ambient_awareness import messages as shapes
from ambient_awareness.blocks import History
from ambient_awareness.turn import Request, Turn

if TYPE_CHECKING:
    from ambient_awareness.conversation import Conversation


class Injection:
    def __init__(
        self,
        conversation: Conversation,
        messages: shapes.Messages,
        request: Request,
        api: shapes.Api | None,
    ) -> None:
        if not isinstance(messages, list):
            raise TypeError(f"messages must be a list, not {type(messages).__name__}")
        self._conversation, self._messages, self._request = conversation, messages, request
        self._text_type = shapes.text_type(messages, api)
        self._swapped: tuple[Any, Any] | None = None  # The last message, without and with a block.

    def __enter__(self) -> Turn:
        messages, history = self._messages, History(self._conversation, self._request)
        if not (messages and shapes.can_take_a_block(messages[-1])):
            # The model is going on with its own message, so there is nowhere to tell it anything.
            self._turn = Turn(self._conversation, None, None, self._request)
            self._turn._withhold()
            return self._turn
        self._escape_newest(history)
        last = messages[-1]
        blocks = [block for message in messages for block in shapes.blocks_of(message)]
        prompt = next(
            (shapes.text_of(each) for each in messages[::-1] if shapes.is_prompt(each)), ""
        )
        is_new = shapes.is_prompt(last) and not shapes.blocks_of(last)
        self._turn, block = history.begin(blocks, prompt, is_new=is_new)
        if block:
            messages[-1] = shapes.with_block(last, block, self._text_type)
            self._swapped = last, messages[-1]
        return self._turn

    def _escape_newest(self, history: History) -> None:
        """In each message since the model last spoke, as several tools may have answered."""
        messages = self._messages
        for index in reversed(range(len(messages))):
            if not (shapes.is_prompt(messages[index]) or shapes.is_result(messages[index])):
                break
            blocks, ours = shapes.blocks_of(messages[index]), 0
            while ours < len(blocks) and history.is_ours(blocks[-1 - ours]):
                ours += 1
            messages[index] = shapes.escaped(messages[index], ours)

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if kind is not None and self._swapped:
            for index, message in enumerate(self._messages):
                if message is self._swapped[1]:
                    self._messages[index] = self._swapped[0]
        self._turn.__exit__(kind, error, traceback)

    async def __aenter__(self) -> Turn:
        return self.__enter__()

    async def __aexit__(self, *exception: Any) -> None:
        self.__exit__(*exception)
