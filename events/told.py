"""What a turn was told. It is no event: nothing folds it, and no subscriber hears it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic_core import ValidationError

from ambient_awareness.events.base import InvalidEvent, adapter_of, describe
from ambient_awareness.events.fields import Timestamp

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
    quotes: tuple[tuple[str, float], ...] = ()  # Lines with a user's words: label and time.

    @property
    def sent(self) -> str:
        """Exactly what the model was given."""
        return self.before + self.text + self.after if self.is_sent else ""

    def kept_from(self, time: float) -> "Told":
        """Without the lines that have words from before then."""
        gone = tuple(f"{label}: " for label, at in self.quotes if at < time)
        text = "\n".join(line for line in self.text.split("\n") if not line.startswith(gone))
        return self._replace(text=text, quotes=tuple(q for q in self.quotes if q[1] >= time))

    def fields(self) -> dict[str, Any]:
        defaults = self._field_defaults
        given = {name: each for name, each in self._asdict().items() if each != defaults.get(name)}
        return {"at": self.at, "kind": KIND} | given


def told_from(fields: Mapping[str, Any]) -> Told:
    known = {name: fields[name] for name in Told._fields if name in fields}
    try:
        told: Told = adapter_of(Told).validate_python(known)
    except ValidationError as error:
        raise InvalidEvent(f"{KIND}: {describe(error.errors()[0])}") from None
    return told
