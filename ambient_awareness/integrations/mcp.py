"""An MCP server over a store. It holds the store only while it answers, so hooks can share it."""

import asyncio
import functools
import logging
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any

from ambient_awareness import Awareness, __version__
from ambient_awareness.extras import needs_extra
from ambient_awareness.integrations.common import tool_functions
from ambient_awareness.integrations.one_shot import borrowed

with needs_extra("mcp"):
    from mcp import types
    from mcp.server.mcpserver import MCPServer
    from mcp.server.subscriptions import InMemorySubscriptionBus, ResourceUpdated, ServerEvent

URI = "ambient://briefing"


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


def mcp_server(store: str, paths: Sequence[str], user: str, every: float) -> MCPServer[Any]:
    """While a client listens, the briefing is checked for changes each `every` seconds."""
    listeners = _Listeners()

    def look(since: str | None) -> tuple[str, int]:
        """A mark stays the same while only ages and small moves differ."""
        with (
            borrowed(store, paths) as aware,
            aware.turn("", user=user, since=since, human=False) as turn,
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
            return str(aware.briefing(user).text)

    @server.tool()
    def status() -> dict[str, Any]:
        """How each source behind the briefing is doing, and how old its reading is."""
        with borrowed(store, paths) as aware:
            return dict(aware.status())

    def borrowing(index: int, described: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(described)
        def tool(**arguments: Any) -> Any:
            with borrowed(store, paths) as aware:
                return tool_functions(aware, lambda: user)[index](**arguments)

        return tool

    for index, described in enumerate(tool_functions(Awareness(paths), lambda: user)):
        server.tool()(borrowing(index, described))
    return server
