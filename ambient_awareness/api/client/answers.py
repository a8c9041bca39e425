"""What the server has read for a client, in the shapes that turns and hosts expect."""

from copy import deepcopy
from typing import Any

from ambient_awareness.conversation.briefing import Briefing
from ambient_awareness.conversation.briefing_data import BriefingData
from ambient_awareness.conversation.marks import Mark, read_mark

# What a turn gets while the server is away: nothing to say, and nothing to drain.
AWAY = {
    "text": "",
    "is_quiet": True,
    "is_worth_telling": False,
    "mark": None,
    "receipt": {"read": 0, "sections": None, "interrupts": (), "owed": (), "as_customer": None},
}


class RemoteLook:
    def __init__(self, answer: dict[str, Any]) -> None:
        self._answer = answer
        self.text: str = answer["text"]
        self.is_quiet: bool = answer["is_quiet"]

    def is_worth_telling(self) -> bool:
        return bool(self._answer["is_worth_telling"])

    def mark(self) -> Mark | None:
        return read_mark(self._answer["mark"])

    def receipt(self) -> dict[str, Any]:
        return {"run": None} | self._answer["receipt"]  # type: ignore[no-any-return]


class RemoteBriefing(Briefing):
    __slots__ = ("_answer",)
    _answer: dict[str, Any]

    def __init__(self, answer: dict[str, Any]) -> None:
        for name, value in (("_answer", answer), ("text", answer["text"]), ("age", answer["age"])):
            object.__setattr__(self, name, value)

    @property
    def telemetry(self) -> str:
        return str(self._answer["telemetry"])

    @property
    def data(self) -> BriefingData:
        data: BriefingData = deepcopy(self._answer["data"])
        return data
