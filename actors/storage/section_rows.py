"""The stored values of a host's sections. One that cannot be read is not overwritten."""

from collections.abc import Iterator, Sequence
from typing import Any

from ambient_awareness.actors.runtime.faults import Faults
from ambient_awareness.state import State
from ambient_awareness.state.people.section import Section
from ambient_awareness.state.snapshot import dump_custom, types_key, types_of


class SectionRows:
    def __init__(self, extensions: Sequence[Section[Any]], faults: Faults) -> None:
        self._extensions, self._faults = extensions, faults
        self.unfit: dict[str, str] = {}  # The names of those that cannot be read, by key.

    def keep_unfit(self, section: str, error: Exception) -> None:
        """So that mending the section's classes brings its value back."""
        self.unfit[section.lower()] = section
        self._report(section, ValueError(f"{error}; it is kept, and new values are not stored"))

    def _report(self, section: str, error: Exception) -> None:
        self._faults.report(f"section {section} (store)", str(error))

    def changes(self, before: State, after: State) -> Iterator[tuple[str, str, Any]]:
        """Each is a field, a key and a value for JSON. Sections not loaded now keep their rows."""
        changed = [s for s in self._extensions if s.value(after) is not s.value(before)]
        dumped = dump_custom(after, changed, self._report)
        for section in changed:
            if section.key in dumped and section.key not in self.unfit:
                self._faults.recover(f"section {section.name} (store)")
                yield "custom", section.key, dumped[section.key]
                yield "custom", types_key(section), types_of(section, section.value(after))
