"""The lines of a host's own sections."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import orjson

from ambient_awareness.events import Event
from ambient_awareness.renderers.escaping import clean, clean_line
from ambient_awareness.renderers.line import ESSENTIAL, Line, Slot
from ambient_awareness.renderers.profiles import Audience
from ambient_awareness.state import State
from ambient_awareness.state.durations import parse_duration
from ambient_awareness.state.people.section import Section
from ambient_awareness.state.people.sections import NO_RECORD

_AGE = re.compile(r"\b(?:\d+[smhd])+(?= ago\b)|(?<=\bsilent )(?:\d+[smhd])+\b")
_MAX_AGES = 8
_NOT_FOLDED = "an event could not be folded"


def slot_of(section: Section[Any]) -> Slot:
    listed: tuple[object, Sequence[Event]] = object(), ()

    def reports_of(value: object) -> Sequence[Event]:
        nonlocal listed
        if section.reports and listed[0] is not value:
            listed = value, tuple(section.reports(value))
        return listed[1]

    def render(state: State, audience: Audience) -> Iterator[Line]:
        value, record = section.value(state), state.sections.get(section.key, NO_RECORD)
        said = "unavailable" if "line" in record.stuck else section.line(value, state.now)
        doubt = (
            "its problems could not be judged" if record.failed_in == "problems" else _NOT_FOLDED
        )
        label = _label(section.name)
        if text := _text(label, str(said or ""), doubt if section.key in state.unsure else None):
            reports = () if "reports" in record.stuck else reports_of(value)
            yield host_line(section.key, label, text, state.now, reports)

    priority = min(section.priority, ESSENTIAL - 2)
    return Slot(
        section.key, render, priority=priority, urgent=True, is_hosts=True, public=section.public
    )


def own_lines(state: State, user: str | None, slots: Mapping[str, Slot]) -> dict[str, list[Line]]:
    """By section, the lines that stand in for the shared ones for this user."""
    found: dict[str, list[Line]] = {}
    for each in state.user_sections.of(user).values():
        lines, label = found.setdefault(each.section, []), _label(each.label or each.section)
        text = _text(label, each.text, _NOT_FOLDED if each.unsure else None)
        if text and each.section in slots:
            line = host_line(each.section, label, text, each.said_at, orjson.loads(each.reports))
            line.priority, line.urgent = slots[each.section].priority, True
            lines.append(line)
    return found


def _label(name: str) -> str:
    return clean(name[0].upper() + name[1:])


def _text(label: str, said: str, doubt: str | None) -> str:
    text = clean_line(said)
    if text.lower().startswith(f"{label.lower()}:"):
        text = text[len(label) + 1 :].lstrip()
    return f"{text} (possibly out of date: {doubt})".lstrip() if doubt else text


def host_line(
    section: str, label: str, text: str, now: float, reports: Sequence[Event | dict[str, Any]]
) -> Line:
    """Its "4m ago" and "silent 6m" are ages as of `now`. One that only grows is jitter."""
    origins = []
    for age in _AGE.findall(text)[:_MAX_AGES]:
        # It may have been rounded either way, to its last unit.
        origin, unit = now - min(now, parse_duration(age) or 0), parse_duration(f"1{age[-1]}") or 1
        origins.append((max(0, int(origin - unit)), int(origin + unit / 2) + 2))
    return Line(
        section, label, text, gist=_AGE.sub("", text), origins=tuple(origins), reports=reports
    )
