"""Which lines a briefing has, in what order, and which matter most."""

from collections.abc import Iterable, Sequence
from typing import Any

from ambient_awareness.events.base import did_you_mean
from ambient_awareness.renderers.affect import affect_lines
from ambient_awareness.renderers.agents import agents_lines
from ambient_awareness.renderers.alerts import alerts_lines
from ambient_awareness.renderers.backends import llm_lines
from ambient_awareness.renderers.baseline import baseline_lines
from ambient_awareness.renderers.files import files_lines
from ambient_awareness.renderers.git import git_lines
from ambient_awareness.renderers.goals import goals_lines
from ambient_awareness.renderers.gpu import gpu_lines
from ambient_awareness.renderers.inner import inner_lines
from ambient_awareness.renderers.insights import insights_lines
from ambient_awareness.renderers.line import ESSENTIAL, Slot
from ambient_awareness.renderers.location import departure_lines, habits_lines, weather_lines
from ambient_awareness.renderers.memory import memory_lines
from ambient_awareness.renderers.news import NEWS
from ambient_awareness.renderers.presence import user_lines
from ambient_awareness.renderers.processes import processes_lines
from ambient_awareness.renderers.remedies import remediation_lines
from ambient_awareness.renderers.scheduler import routines_lines, scheduler_lines
from ambient_awareness.renderers.sources import STALE
from ambient_awareness.renderers.system import system_lines
from ambient_awareness.renderers.tasks import tasks_lines
from ambient_awareness.renderers.turns import recent_lines
from ambient_awareness.state.section import Section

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


def label_of(section: str) -> str:
    return _LABELS.get(section) or section.replace("_", " ").capitalize()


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
