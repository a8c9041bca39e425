"""An MCP server over a store. It holds the store only while it answers, so hooks can share it."""

import asyncio
import functools
import logging
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any

from ambient_awareness import Awareness, __version__
from ambient_awareness.extras import needs_extra
from ambient_awareness.integrations.one_shot import borrowed
from ambient_awareness.integrations.tools import Caller, tools_for
from ambient_awareness.renderers.profiles import profile_named

with needs_extra("mcp"):
    from mcp import types
    from mcp.server.mcpserver import MCPServer
    from mcp.server.mcpserver.exceptions import ToolError
    from mcp.server.subscriptions import InMemorySubscriptionBus, ResourceUpdated, ServerEvent

URI = "ambient://briefing"
_FOR_CUSTOMERS = ("recall",)  # Besides the briefing.


class _Listeners(InMemorySubscriptionBus):
    """Clients that listen, and the one session of an older client that subscribes."""

    session: Any = None

    @property
    def any(self) -> bool:
        return bool(self._listeners or self.session)

    async def publish(self, event: ServerEvent) -> None:
        await super().publish(event)
        if self.session:
            await self.session.send_resource_updated(URI)

    async def on_subscribe(self, context: Any, params: Any) -> types.EmptyResult:
        if str(params.uri) == URI:
            self.session = context.session
        return types.EmptyResult()

    async def on_unsubscribe(self, context: Any, params: Any) -> types.EmptyResult:
        if str(params.uri) == URI:
            self.session = None
        return types.EmptyResult()


def mcp_server(
    store: str, paths: Sequence[str], user: str, every: float, profile: str | None = None
) -> MCPServer[Any]:
    """While a client listens, the briefing is checked for changes each `every` seconds."""
    listeners = _Listeners()

    def look(since: str | None) -> tuple[str, int]:
        """A mark stays the same while only ages and small moves differ."""
        with (
            borrowed(store, paths) as aware,
            aware.turn("", user=user, since=since, human=False, profile=profile) as turn,
        ):
            return turn.mark, aware.state.news_number

    async def notify() -> None:
        seen: tuple[str | None, int] = None, 0
        while True:
            await asyncio.sleep(every)
            try:
                if listeners.any and seen != (seen := await asyncio.to_thread(look, seen[0])):
                    await listeners.publish(ResourceUpdated(uri=URI))
            except Exception as error:
                logging.getLogger("ambient_awareness").warning("no update was sent: %s", error)

    @asynccontextmanager
    async def lifespan(server: MCPServer[Any]) -> AsyncIterator[None]:
        task = asyncio.create_task(notify())
        try:
            yield
        finally:
            task.cancel()

    server = MCPServer("ambient", version=__version__, lifespan=lifespan, subscriptions=listeners)
    handle = server._lowlevel_server.add_request_handler
    handle("resources/subscribe", types.SubscribeRequestParams, listeners.on_subscribe)
    handle("resources/unsubscribe", types.UnsubscribeRequestParams, listeners.on_unsubscribe)

    @server.tool()
    @server.resource(URI, mime_type="text/plain")
    def briefing() -> str:
        """The state of this machine and workspace now, and the news since the last chat."""
        with borrowed(store, paths) as aware:
            return str(aware.briefing(user, profile).text)

    def borrowing(name: str, described: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(described)
        def tool(**arguments: Any) -> Any:
            with borrowed(store, paths) as aware:
                # With no `profile`, only the store's server knows which one holds.
                if not _is_offered(name, chosen := profile or aware.state.settings.profile):
                    raise ToolError(f"the profile {chosen!r} has no tool {name!r}")
                return _tools(aware, user, chosen)[name](**arguments)

        return tool

    for name, described in _tools(Awareness(paths), user, profile).items():
        if profile is None or _is_offered(name, profile):
            server.tool()(borrowing(name, described))
    return server


def _is_offered(tool: str, profile: str) -> bool:
    return tool in _FOR_CUSTOMERS or not profile_named(profile).only_own


def _tools(aware: Any, user: str, profile: str | None) -> dict[str, Callable[..., Any]]:
    def status() -> dict[str, Any]:
        """How each source behind the briefing is doing, and how old its reading is."""
        return dict(aware.status())

    shared = {each.__name__: each for each in tools_for(aware, lambda: Caller(user, profile))}
    return {"status": status, **shared}
