"""An MCP server over a store. It answers through the store's server, its daemon or a short pass."""

import asyncio
import functools
import os
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any

from ambient_awareness import Awareness, __version__, daemon_link, discovery
from ambient_awareness.config import load_layers
from ambient_awareness.events.fields import UNNAMED
from ambient_awareness.events.log import log
from ambient_awareness.extras import needs_extra
from ambient_awareness.integrations import store_tools
from ambient_awareness.integrations.one_shot import one_pass, server_client
from ambient_awareness.reading import user_name

with needs_extra("mcp"):
    from mcp import types
    from mcp.server.mcpserver import MCPServer
    from mcp.server.mcpserver.exceptions import ToolError
    from mcp.server.subscriptions import InMemorySubscriptionBus, ResourceUpdated, ServerEvent

URI = "ambient://briefing"
_DAEMON_WAIT = 5
_RELEASED = ("briefing", "status", "recall", "what_changed", "commits_touching")
# Some agents show the model only these and the tools' names, until it asks for more.
_INSTRUCTIONS = (
    "Call these read-only tools in place of commands, to learn the project's state: "
    "its files, changes, failing tests and installed programs."
)
_WHEN = {
    "briefing": "for an overview, if you have no recent one",
    "uncommitted_files": "in place of `git status`, for every changed file",
    "what_changed": "for the commits and edits of the last minutes or hours",
    "commits_touching": "for the recent history of one file or folder",
    "list_folder": "in place of `ls`, for a folder without what git ignores",
    "failing_tests": "for the tests that failed last time, before you run them again",
    "is_installed": "before you rely on a program or a Python or Node package",
    "recall": "when the user refers to an earlier conversation",
    "status": "when the briefing names a source as failed or out of date",
}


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
    store: str,
    paths: Sequence[str],
    user: str | None,
    every: float,
    profile: str | None = None,
    config: str | None = None,
) -> MCPServer[Any]:
    """While a client listens, the briefing is checked for changes each `every` seconds.

    `config` is a file that applies over the user's and the project's.
    """
    listeners = _Listeners()
    project = discovery.project_of(paths[0] if paths else ".")
    settings = load_layers(project, config)
    # What hooks are told to keep is one person's.
    unnamed = settings.user_for(UNNAMED) if settings.keep_prompts else UNNAMED
    user = unnamed if user is None else user_name(user)

    def ask(answer: Callable[..., dict[str, Any]], **request: Any) -> dict[str, Any]:
        request |= {"user": user, "profile": profile}
        if client := server_client(store):
            with client:
                return answer(client, request)
        if len(paths) == 1:
            about = daemon_link.about(os.path.expanduser(paths[0]), config)
            if reply := daemon_link.ask(store, request | about, _DAEMON_WAIT):
                return reply
        with one_pass(store, paths, load_layers(project, config, lenient=True)) as aware:
            return answer(aware, request)

    def look(since: str | None) -> tuple[str, int]:
        reply = ask(store_tools.look, op="look", since=since)
        return reply["mark"], reply["news"]

    async def notify() -> None:
        seen: tuple[str | None, int] = None, 0
        while True:
            await asyncio.sleep(every)
            try:
                if listeners.any and seen != (seen := await asyncio.to_thread(look, seen[0])):
                    await listeners.publish(ResourceUpdated(uri=URI))
            except Exception as error:
                log.warning("no update was sent: %s", error)

    @asynccontextmanager
    async def lifespan(server: MCPServer[Any]) -> AsyncIterator[None]:
        task = asyncio.create_task(notify())
        try:
            yield
        finally:
            task.cancel()

    def asking(name: str, described: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(described)
        def tool(**arguments: Any) -> Any:
            reply = ask(store_tools.use_tool, op="tool", name=name, arguments=arguments)
            if "error" in reply:
                raise ToolError(reply["error"])
            return reply["result"]

        return tool

    tools = {
        name: asking(name, described)
        for name, described in store_tools.tools_of(Awareness(paths), user, profile).items()
        if store_tools.is_offered(name, profile or settings.profile)
    }
    when = [f"- {name} {use}." for name, use in _WHEN.items() if name in tools]
    server = MCPServer(
        "ambient",
        version=__version__,
        instructions="\n".join([_INSTRUCTIONS, *when]),
        lifespan=lifespan,
        subscriptions=listeners,
    )
    handle = server._lowlevel_server.add_request_handler
    handle("resources/subscribe", types.SubscribeRequestParams, listeners.on_subscribe)
    handle("resources/unsubscribe", types.UnsubscribeRequestParams, listeners.on_unsubscribe)
    server.resource(URI, mime_type="text/plain")(tools["briefing"])
    only_reads = types.ToolAnnotations(read_only_hint=True, open_world_hint=False)
    for tool in tools.values():
        # A structured result is shown to some models as escaped JSON, but 0.1.0's tools gave one.
        is_structured = None if tool.__name__ in _RELEASED else False
        server.tool(annotations=only_reads, structured_output=is_structured)(tool)
    return server
