"""The line of a host's own section."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from ambient_awareness.events import Event
from ambient_awareness.renderers.escaping import clean, clean_line
from ambient_awareness.renderers.line import ESSENTIAL, Line, Slot
from ambient_awareness.state import State
from ambient_awareness.state.section import Section
from ambient_awareness.state.subjects.sections import NO_RECORD

_AGE = re.compile(r"\b(?:\d+[smhd])+(?= ago\b)|(?<=\bsilent )(?:\d+[smhd])+\b")


def slot_of(section: Section[Any]) -> Slot:
    label = clean(section.name[0].upper() + section.name[1:])

    listed: tuple[object, Sequence[Event]] = object(), ()

    def reports_of(value: object) -> Sequence[Event]:
        nonlocal listed
        if section.reports and listed[0] is not value:
            listed = value, tuple(section.reports(value))
        return listed[1]

    def render(state: State, user: str | None) -> Iterator[Line]:
        value, stuck = section.value(state), state.sections.get(section.key, NO_RECORD).stuck
        said = "unavailable" if "line" in stuck else section.line(value, state.now)
        text = clean_line(str(said or ""))
        if text.lower().startswith(f"{label.lower()}:"):
            text = text[len(label) + 1 :].lstrip()
        if section.key in state.unsure:
            cause = "an event could not be folded"
            if state.sections.get(section.key, NO_RECORD).failed_in == "problems":
                cause = "its problems could not be judged"
            text = f"{text} (possibly out of date: {cause})".lstrip()
        if text:
            reports = () if "reports" in stuck else reports_of(value)
            yield Line(section.key, label, text, gist=without_ages(text), reports=reports)

    return Slot(section.key, render, priority=min(section.priority, ESSENTIAL - 2))


def without_ages(text: str) -> str:
    """A host's line with its "4m ago" and "silent 6m" taken out, since a growing age is jitter."""
    return _AGE.sub("", text)
