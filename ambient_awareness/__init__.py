"""Keeps an LLM agent aware of its surroundings between turns."""

__all__ = [
    "Advice",
    "Awareness",
    "Briefing",
    "BriefingData",
    "Config",
    "ErrorReader",
    "InvalidEvent",
    "Investigation",
    "Job",
    "MemorySystem",
    "Poll",
    "Recollection",
    "Section",
    "Status",
    "StoreError",
    "Turn",
    "connect",
    "events",
    "strip",
]

# Importing `typing` would cost more than the rest of this module. Without the annotation, Jedi
# takes the value at its word and completes nothing.
TYPE_CHECKING: bool = False
if TYPE_CHECKING:
    from ambient_awareness import events
    from ambient_awareness.actors.investigations import Advice, Investigation
    from ambient_awareness.actors.jobs import Job
    from ambient_awareness.actors.memory.system import MemorySystem, Recollection
    from ambient_awareness.actors.sources.function import Poll
    from ambient_awareness.actors.sources.logs.reading import ErrorReader
    from ambient_awareness.actors.status import Status
    from ambient_awareness.actors.storage.database import StoreError
    from ambient_awareness.api.awareness import Awareness
    from ambient_awareness.api.client.client import connect
    from ambient_awareness.config.loading import Config
    from ambient_awareness.conversation.briefing import Briefing
    from ambient_awareness.conversation.briefing_data import BriefingData
    from ambient_awareness.conversation.messages import strip
    from ambient_awareness.conversation.turn import Turn
    from ambient_awareness.events import InvalidEvent
    from ambient_awareness.link.version import __version__ as __version__
    from ambient_awareness.state.people.section import Section
else:
    _HOMES = {
        "__version__": "link.version",
        "Advice": "actors.investigations",
        "Awareness": "api.awareness",
        "Briefing": "conversation.briefing",
        "BriefingData": "conversation.briefing_data",
        "Config": "config.loading",
        "ErrorReader": "actors.sources.logs.reading",
        "InvalidEvent": "events",
        "Investigation": "actors.investigations",
        "Job": "actors.jobs",
        "MemorySystem": "actors.memory.system",
        "Poll": "actors.sources.function",
        "Recollection": "actors.memory.system",
        "Section": "state.people.section",
        "Status": "actors.status",
        "StoreError": "actors.storage.database",
        "Turn": "conversation.turn",
        "connect": "client",
        "events": "events",
        "strip": "conversation.messages",
    }

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        home = import_module(f"{__name__}.{_HOMES[name]}")
        return home if name == "events" else getattr(home, name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
