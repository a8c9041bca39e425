"""The `Affect:` line."""

from collections.abc import Iterator

from ambient_awareness.events import Affect
from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import Line, Slot, joined
from ambient_awareness.renderers.profiles import Audience
from ambient_awareness.state import State
from ambient_awareness.state.keeping import latest
from ambient_awareness.state.subjects.pain import PAIN_LASTS

_PAIN_EACH = 0.6


def affect_lines(state: State, audience: Audience) -> Iterator[Line]:
    affect = latest(state, "affect", audience.user) or _own_affect(state)
    if affect is None:
        return
    valence = None if affect.valence is None else f"valence:{round(affect.valence, 1) + 0:+.1f}"
    mind = [valence, *_levels(affect, "arousal", "confidence", "openness")]
    body = _levels(affect, "pain", "pleasure")
    if affect.sensation:
        strength = "" if affect.intensity is None else f"({affect.intensity:.1f})"
        body.append(f"sensation:{clean(affect.sensation, 30)}{strength}")
    else:
        body += _levels(affect, "intensity")
    if text := joined([joined(mind, " "), joined(body, " ")]):
        names = ("valence", "arousal", "confidence", "openness", "pain", "pleasure", "intensity")
        levels = [getattr(affect, name) for name in names]
        gist = repr((affect.sensation, [level is None for level in levels]))
        gauges = tuple(round(50 + 50 * (level or 0)) for level in levels)
        yield Line("affect", "Affect", text, gist=gist, gauges=gauges)


def _own_affect(state: State) -> Affect | None:
    """With no report from the host: pain from escalations, which fades."""
    ages = [state.now - pain.at for pain in state.pains.visible_to(None) if pain.escalation]
    pain = min(1, sum(_PAIN_EACH * min(1, max(0, 1 - age / PAIN_LASTS)) for age in ages))
    return Affect(pain=pain) if pain >= 0.05 else None


def _levels(affect: Affect, *names: str) -> list[str]:
    return [f"{name}:{level:.1f}" for name in names if (level := getattr(affect, name)) is not None]


SLOTS = [Slot("affect", affect_lines, place=120, priority=25, varies="for_owners")]
