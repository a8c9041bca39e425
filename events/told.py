"""What a turn was told. It is no event: nothing folds it, and no subscriber hears it."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from pydantic_core import ValidationError

from ambient_awareness.events.base import InvalidEvent, describe
from ambient_awareness.events.fields import Timestamp
from ambient_awareness.events.schemas import Adapter

KIND = "ambient.told"  # No event class gets such a name, and 0.1.0 skips what it does not know.


class Told(NamedTuple):
    """A turn's context, or one of its updates."""

    at: Timestamp
    turn: str
    user: str
    profile: str
    text: str
    is_update: bool = False
    is_sent: bool = True  # An integration sends nothing when there is nothing new.
    before: str = ""  # With `after`, the rest of the block that an integration made of it.
    after: str = ""
    quotes_from: float | None = None  # When the oldest of the words under `Recent:` were said.

    @property
    def sent(self) -> str:
        """Exactly what the model was given."""
        return self.before + self.text + self.after if self.is_sent else ""

    def kept_from(self, time: float) -> "Told":
        """Without `Recent:`, if that has words from before then."""
        if self.quotes_from is None or self.quotes_from >= time:
            return self
        return self._replace(text=re.sub(r"\nRecent: .*", "", self.text), quotes_from=None)

    def fields(self) -> dict[str, Any]:
        defaults = self._field_defaults
        given = {name: each for name, each in self._asdict().items() if each != defaults.get(name)}
        return {"at": self.at, "kind": KIND} | given


def told_from(fields: Mapping[str, Any]) -> Told:
    try:
        told: Told = _adapter().validate_python({n: fields[n] for n in Told._fields if n in fields})
    except ValidationError as error:
        raise InvalidEvent(f"{KIND}: {describe(error.errors()[0])}") from None
    return told


@cache
def _adapter() -> Adapter:
    return Adapter(Told)
