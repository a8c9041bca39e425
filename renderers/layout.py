"""Which lines a briefing has, in what order, and which matter most."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

from ambient_awareness.events import Event
from ambient_awareness.events.base import did_you_mean
from ambient_awareness.renderers.escaping import clean, clean_line
from ambient_awareness.renderers.host import (
    affect_lines,
    baseline_lines,
    inner_lines,
    memory_lines,
    remediation_lines,
    routines_lines,
    scheduler_lines,
)
from ambient_awareness.renderers.line import ESSENTIAL, Line
from ambient_awareness.renderers.machine import gpu_lines, llm_lines, system_lines
from ambient_awareness.renderers.personal import NEWS, recent_lines, user_lines
from ambient_awareness.renderers.processes import processes_lines
from ambient_awareness.renderers.trouble import STALE, alerts_lines, insights_lines
from ambient_awareness.renderers.whereabouts import departure_lines, habits_lines, weather_lines
from ambient_awareness.renderers.work import agents_lines, goals_lines, tasks_lines
from ambient_awareness.renderers.workspace import files_lines, git_lines
from ambient_awareness.state import State
from ambient_awareness.state.section import NO_RECORD, Section


class Slot(NamedTuple):
    """`varies` says for whom the lines differ: nobody, users who own something, or every user."""

    section: str
    priority: int
    render: Callable[[State, str | None], Iterable[Line]]
    varies: Literal["never", "for_owners", "for_users"] = "never"

    def lines(self, state: State, user: str | None) -> list[Line]:
        lines = list(self.render(state, user))
        for line in lines:
            line.priority = self.priority
        return lines


# In the order shown. The host's sections follow these, and the news and recent topics come last.
SLOTS = (
    Slot("alerts", ESSENTIAL + 3, alerts_lines, "for_owners"),
    Slot("system", ESSENTIAL + 1, system_lines, "for_owners"),
    Slot("user", 85, user_lines, "for_users"),
    Slot("departure", 84, departure_lines, "for_users"),
    Slot("local_weather", 28, weather_lines, "for_users"),
    Slot("habits", 18, habits_lines, "for_users"),
    Slot("git", 90, git_lines),
    Slot("files", 55, files_lines),
    Slot("tasks", 80, tasks_lines, "for_owners"),
    Slot("insights", 75, insights_lines),
    Slot("processes", 50, processes_lines),
    Slot("affect", 25, affect_lines),
    Slot("inner", 30, inner_lines),
    Slot("scheduler", 21, scheduler_lines),
    Slot("routines", 20, routines_lines),
    Slot("goals", 70, goals_lines, "for_owners"),
    Slot("agents", 45, agents_lines),
    Slot("gpu", 60, gpu_lines),
    Slot("llm", 65, llm_lines),
    Slot("remediation", 35, remediation_lines),
    Slot("baseline", 15, baseline_lines),
    Slot("memory", 10, memory_lines),
)
RECENT = Slot("recent", 40, recent_lines, "for_users")
SHARE_A_ROW = {("scheduler", "routines"), ("gpu", "llm")}

BUILT_IN = (*(slot.section for slot in SLOTS), "interrupts", "notes", NEWS, "recent")
_RESERVED = {*BUILT_IN, "stale", "omitted", "gone", "since last chat", STALE.lower()}
_LABELS = {"gpu": "GPU", "llm": "LLM", "local_weather": "Weather", "stale": STALE}
_AGE = re.compile(r"\b(?:\d+[smhd])+(?= ago\b)|(?<=\bsilent )(?:\d+[smhd])+\b")


def label_of(section: str) -> str:
    return _LABELS.get(section) or section.replace("_", " ").capitalize()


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
            text = f"{text} (possibly out of date: an event could not be folded)".lstrip()
        if text:
            reports = () if "reports" in stuck else reports_of(value)
            yield Line(section.key, label, text, gist=without_ages(text), reports=reports)

    return Slot(section.key, min(section.priority, ESSENTIAL - 2), render)


def without_ages(text: str) -> str:
    """A host's line with its "4m ago" and "silent 6m" taken out, since a growing age is jitter."""
    return _AGE.sub("", text)


def section_names(extensions: Sequence[Section[Any]]) -> tuple[str, ...]:
    """Every name that `sections` may hold. Raises when two sections share one."""
    keys = [section.key for section in extensions]
    for key in keys:
        if key in _RESERVED or keys.count(key) > 1:
            raise ValueError(f"the section name {key!r} is taken")
    return (*BUILT_IN, *keys)


def check_sections(sections: Iterable[str], known: Sequence[str]) -> tuple[str, ...]:
    names = sorted(
        {str(name).lower() for name in ([sections] if isinstance(sections, str) else sections)}
    )
    for name in names:
        if name not in known:
            hint = did_you_mean(name, known) or f" (there are: {', '.join(known)})"
            raise ValueError(f"unknown section {name!r}{hint}")
    return tuple(names)
