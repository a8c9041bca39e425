"""What a deploy has removed. Replicas are replaced one by one, so no restart clears it away."""

from collections.abc import Collection

from ambient_awareness.events import Configured
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state.core.keeping import keep_owned
from ambient_awareness.state.model import State
from ambient_awareness.state.people.sections import withdraw

_GONE_AS = "no longer checked"


def has_unread(
    state: State, configured: Configured, backends: Collection[str], processes: Collection[str]
) -> bool:
    """Whether the last leader read something that this one will not."""
    # A leader adds the sources of places only once it needs them.
    sources = {name for name in state.sources if not name.startswith("location:")}
    return bool(
        sources.difference(configured.sources)
        or state.workspaces.keys() - configured.workspaces.keys()
        or any(e.source == "backends" and n not in backends for n, e in state.backends.items())
        or any(e.source == "processes" and n not in processes for n, e in state.processes.items())
    )


def without_lost_sections(state: State, loaded: Collection[str], at: float) -> State:
    """The problems of a section that no replica has could never clear. Its values are kept."""
    for key, record in state.sections.items():
        if key not in loaded:
            state = evolve(state, sections=state.sections.without(key))
            state = withdraw(state, key, record.problems, _GONE_AS, at)
    for slot, own in state.user_sections.items():
        if own.problems and own.section not in loaded:
            state = withdraw(state, own.section, own.problems, _GONE_AS, at)
            state = keep_owned(state, "user_sections", slot, evolve(own, problems=()))
    return state
