"""The `Facts:` line."""

from collections.abc import Iterator, Mapping

from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import Line, Slot
from ambient_awareness.renderers.news import NEWS
from ambient_awareness.renderers.profiles import Audience
from ambient_awareness.state import State
from ambient_awareness.state.core.news_log import IMPORTANCE

_PRIORITY = 5  # In the default profile it gives way before every released line.


def _facts(state: State, audience: Audience) -> dict[str, str]:
    """The most important first. A user's own stands in for a shared one of its name."""
    by_name = {f.name: f for f in state.facts.visible_to(audience.user) if audience.sees(f)}
    ranked = sorted(by_name.values(), key=lambda fact: (-IMPORTANCE[fact.priority], fact.name))
    return {fact.name: fact.text or "" for fact in ranked}


def _line(facts: Mapping[str, str]) -> Line:
    items = [f"{clean(name, 60)}: {clean(text, 400)}" for name, text in facts.items()]
    return Line("facts", "Facts", items=items, separator="; ")


def facts_lines(state: State, audience: Audience) -> Iterator[Line]:
    if facts := _facts(state, audience):
        yield _line(facts)


def with_turn_facts(
    lines: list[Line], facts: Mapping[str, str], state: State, audience: Audience
) -> list[Line]:
    """A turn's own facts come first in the line, which stands before the news."""
    standing = next((each for each in lines if each.label == "Facts"), None)
    others = _facts(state, audience) if standing and standing.items else {}
    line = _line({**facts, **{name: text for name, text in others.items() if name not in facts}})
    if standing and standing.lead:  # It is a host's own section of this name.
        line = Line("facts", "Facts", f"{standing.lead}; ", line.items, "; ")
    line.priority, line.urgent = audience.profile.priorities.get("facts", _PRIORITY), True
    if standing:
        return [line if each is standing else each for each in lines]
    last = [each for each in lines if each.section in (NEWS, "recent")]
    return [*lines[: len(lines) - len(last)], line, *last]


SLOTS = [
    Slot("facts", facts_lines, place=230, priority=_PRIORITY, varies="for_owners", urgent=True)
]
