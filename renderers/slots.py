"""Which lines a briefing has: the `SLOTS` of the files in this folder, by their place."""

from collections.abc import Iterable, Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from ambient_awareness.events.base import did_you_mean
from ambient_awareness.renderers.line import Slot
from ambient_awareness.renderers.news import NEWS
from ambient_awareness.state.model import SUBJECTS
from ambient_awareness.state.people.section import Section

STALE = "Possibly out of date"

# A subject's lines are in the file of its group, or in one of its own name.
_GROUPS = ("core", "workspace", "machine", "evidence", "alerts", "people")


def _slots_in(file: str) -> Sequence[Slot]:
    module = f"{__package__}.{file}"
    return getattr(import_module(module), "SLOTS", ()) if find_spec(module) else ()


_FILES = dict.fromkeys((*_GROUPS, *(subject.name for subject in SUBJECTS)))
# The host's sections follow these, and the news and recent topics come last.
SLOTS = sorted((slot for file in _FILES for slot in _slots_in(file)), key=lambda slot: slot.place)
SHARE_A_ROW = {("scheduler", "routines"), ("gpu", "llm")}

BUILT_IN = (*(slot.section for slot in SLOTS), "others", "interrupts", "notes", NEWS, "recent")
# A host's section takes the place of a built-in one of its name, so a new one breaks no program.
# These cannot be replaced. The first frame every briefing, and the last three decide who is told
# what is only for an operator.
_RESERVED = {
    *(NEWS, "since last chat", "notes", "interrupts", "recent"),
    *("stale", STALE.lower(), "omitted", "gone"),
    *("alerts", "system", "remediation"),
}
_LABELS = {"gpu": "GPU", "llm": "LLM", "local_weather": "Weather", "stale": STALE}


def section_of(label: str) -> str:
    name = label.partition("[")[0]
    if name == "Web services":  # The second line of its section.
        return "llm"
    return next((section for section, each in _LABELS.items() if each == name), name.lower())


def label_of(section: str) -> str:
    return _LABELS.get(section) or section.replace("_", " ").capitalize()


def section_names(extensions: Sequence[Section[Any]]) -> tuple[str, ...]:
    """Every name that `sections` may hold. Raises when one is taken."""
    keys = [section.key for section in extensions]
    for key in keys:
        if key in _RESERVED or keys.count(key) > 1:
            by = "the briefing itself" if key in _RESERVED else "another section"
            raise ValueError(f"the section name {key!r} is taken by {by}")
    return tuple(dict.fromkeys((*BUILT_IN, *keys)))


def check_sections(sections: Iterable[str], known: Sequence[str]) -> tuple[str, ...]:
    names = sorted(
        {str(name).lower() for name in ([sections] if isinstance(sections, str) else sections)}
    )
    for name in names:
        if name not in known:
            hint = did_you_mean(name, known) or f" (there are: {', '.join(known)})"
            raise ValueError(f"unknown section {name!r}{hint}")
    return tuple(names)
