"""What `ambient mcp` answers. It runs in the daemon when there is one, so it needs no extra."""

from collections.abc import Callable, Mapping
from typing import Any

from ambient_awareness.integrations.tools import Caller, tools_for
from ambient_awareness.renderers.profiles import profile_named

_FOR_CUSTOMERS = ("briefing", "recall")


def is_offered(tool: str, profile: str) -> bool:
    return tool in _FOR_CUSTOMERS or not profile_named(profile).only_own


def tools_of(
    aware: Any, user: str, profile: str | None, environ: Mapping[str, str] | None = None
) -> dict[str, Callable[..., Any]]:
    """`environ` is the caller's, when `aware` runs in another's process."""

    def briefing() -> str:
        """The state of this machine and workspace now, and the news since the last chat."""
        if environ is None:
            return str(aware.briefing(user, profile).text)
        from ambient_awareness.coding.environments import briefing_for

        return briefing_for(aware, environ, user, profile).text

    def status() -> dict[str, Any]:
        """How each source behind the briefing is doing, and how old its reading is."""
        return dict(aware.status())

    shared = tools_for(aware, lambda: Caller(user, profile), environ)
    return {each.__name__: each for each in (briefing, status, *shared)}


def use_tool(
    aware: Any, request: Mapping[str, Any], environ: Mapping[str, str] | None = None
) -> dict[str, Any]:
    name, user = request["name"], request["user"]
    # With no `profile`, only whoever holds the state knows which one applies.
    profile = request["profile"] or aware.state.settings.profile
    if not is_offered(name, profile):
        return {"error": f"the profile {profile!r} has no tool {name!r}"}
    return {"result": tools_of(aware, user, profile, environ)[name](**request["arguments"])}


def look(aware: Any, request: Mapping[str, Any]) -> dict[str, Any]:
    """The reply stays the same while only ages and small moves differ."""
    user, since, profile = request["user"], request["since"], request["profile"]
    # Only its mark is read, so it is no turn on record.
    turn = aware.turn(
        "", user=aware.state.settings.user_for(user), since=since, human=False, profile=profile
    )
    return {"mark": turn.mark, "news": aware.state.news_number}
