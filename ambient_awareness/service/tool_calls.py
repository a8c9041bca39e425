"""The operation that runs a model's tool."""

from collections.abc import Callable
from typing import Any

from pydantic import ValidationError, validate_call

from ambient_awareness.api.awareness import Awareness
from ambient_awareness.coding.environments import PATIENCE
from ambient_awareness.events.base import describe
from ambient_awareness.renderers.profiles import profile_named
from ambient_awareness.service.briefings import Reader
from ambient_awareness.service.tools import Caller, tools_for

_FOR_CUSTOMERS = ("briefing", "recall")


class ToolCall(Reader):
    name: str
    arguments: dict[str, Any] = {}  # noqa: RUF012  (pydantic copies it)
    sections: list[str] | None = None


def is_offered(tool: str, profile: str) -> bool:
    return tool in _FOR_CUSTOMERS or not profile_named(profile).only_own


def tools_of(
    aware: Awareness, reader: Reader, sections: list[str] | None = None
) -> dict[str, Callable[..., Any]]:
    def briefing() -> str:
        """The state of this machine and workspace now, and the news since the last chat."""
        return reader.briefing_in(aware).text

    def status() -> dict[str, Any]:
        """How each source behind the briefing is doing, and how old its reading is."""
        # The other tools look for themselves at what the profile shows.
        if not is_offered("status", profile := reader.profile or aware.state.settings.profile):
            raise ValueError(f"the profile {profile!r} has no tool 'status'")
        return dict(aware.status())

    caller = Caller(reader.user, reader.profile, None if sections is None else tuple(sections))
    shared = tools_for(aware, lambda: caller, reader.environ)
    return {each.__name__: each for each in (briefing, status, *shared)}


def operations(aware: Awareness) -> list[Callable[[Any], Any]]:
    def tool(given: ToolCall) -> Any:
        tools = tools_of(aware, given, given.sections)
        if given.name not in tools:
            raise ValueError(f"field 'name' must be one of: {', '.join(tools)}")
        if given.name == "recall":
            aware.flush(1)  # A caller has no other way to see what it has just said.
        elif given.environ is not None and given.name != "briefing":  # That one does so itself.
            aware.engine.catch_up(PATIENCE)
        try:
            return validate_call(tools[given.name])(**given.arguments)
        except ValidationError as error:
            raise ValueError(describe(error.errors()[0])) from None

    return [tool]
