"""An MCP server over a store. It answers through the store's server, its daemon or a short pass."""

import asyncio
import functools
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from ambient_awareness import Awareness, Config
from ambient_awareness.actors.storage.database import MEMORY_FILE
from ambient_awareness.config.extras import needs_extra
from ambient_awareness.config.loading import load_layers
from ambient_awareness.conversation.reader import user_name
from ambient_awareness.events.fields import UNNAMED
from ambient_awareness.events.log import log
from ambient_awareness.link.folders import is_url, project_of
from ambient_awareness.link.router import Router, daemon_of
from ambient_awareness.link.server import Server
from ambient_awareness.link.version import __version__
from ambient_awareness.link.waiting import NextNews
from ambient_awareness.service.briefings import Reader
from ambient_awareness.service.local_pass import one_pass
from ambient_awareness.service.operations import Operations
from ambient_awareness.service.reaching import for_waiting
from ambient_awareness.service.tool_calls import is_offered, tools_of

with needs_extra("mcp"):
    from mcp import types
    from mcp.server.mcpserver import MCPServer
    from mcp.server.mcpserver.exceptions import ToolError
    from mcp.server.subscriptions import InMemorySubscriptionBus, ResourceUpdated, ServerEvent

URI = "ambient://briefing"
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
    "explain": "for the whole traceback, log or diff behind an alert or error",
    "wait_for_news": "in place of sleeping or polling, as for checks, reviews or a long task",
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


def _may_recall(user: str, store: str, settings: Config) -> bool:
    """Whether anything keeps this user's words. A client lists the tools only once, at the start,
    so a store that other programs write to counts before the user has said anything there.
    """
    if not settings.remember or settings.is_anonymous(user):
        return False
    if settings.keep_prompts and settings.user_for(user) == settings.user_for(UNNAMED):
        return True
    return is_url(store) or bool(Server(store).url) or Path(store, MEMORY_FILE).exists()


def mcp_server(
    store: str,
    paths: tuple[str, ...],
    user: str | None,
    every: float,
    profile: str | None = None,
    config: str | None = None,
) -> MCPServer[Any]:
    """While a client listens, the briefing is checked for changes each `every` seconds.

    `config` is a file that applies over the user's and the project's.
    """
    listeners = _Listeners()
    project = project_of(*paths[:1])
    settings = load_layers(project, config)
    # What hooks are told to keep is one person's.
    unnamed = settings.user_for(UNNAMED) if settings.keep_prompts else UNNAMED
    user = unnamed if user is None else user_name(user)
    reader: dict[str, Any] = {"user": user, "profile": profile}

    def in_a_pass(name: str, arguments: dict[str, Any]) -> Any:
        with one_pass(store, paths, load_layers(project, config, lenient=True)) as aware:
            return Operations(aware).call(name, arguments)

    router = Router(Server(store), daemon_of(store, paths, config), in_a_pass)

    def look(since: str | None) -> tuple[str, int]:
        reply = router.ask("mark", reader | {"since": since})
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
            try:
                return router.ask("tool", reader | {"name": name, "arguments": arguments})
            except ValueError as error:
                raise ToolError(str(error)) from None

        return tool

    tools = {
        name: asking(name, described)
        for name, described in tools_of(Awareness(paths), Reader()).items()
        if is_offered(name, profile or settings.profile)
    }
    if not _may_recall(user, store, settings):
        del tools["recall"]

    async def wait_for_news(sections: list[str] | None = None, seconds: float = 50) -> str:
        """Wait until something happens that is worth knowing, and say what.

        Args:
            sections: Only news of these, such as "pr" for a pull request's checks, or "tasks".
            seconds: The longest to wait. Some agents give up on a tool after 60.
        """
        try:
            with for_waiting(store, project, config) as ask:
                asked = reader | {"sections": sections or None}
                waiting = await asyncio.to_thread(NextNews, ask, asked, max(0, seconds))
                while not (news := await asyncio.to_thread(waiting.wait_a_while)):
                    if waiting.is_late:
                        return waiting.closing
                return news
        except ValueError as error:
            raise ToolError(str(error)) from None

    tools["wait_for_news"] = wait_for_news
    when = [f"- {name} {use}." for name, use in _WHEN.items() if name in tools]
    server = MCPServer(
        "ambient",
        version=__version__,
        instructions="\n".join([_INSTRUCTIONS, *when]),
        lifespan=lifespan,
        subscriptions=listeners,
    )
    handle = server._lowlevel_server.add_request_handler  # noqa: SLF001  (no public way)
    handle("resources/subscribe", types.SubscribeRequestParams, listeners.on_subscribe)
    handle("resources/unsubscribe", types.UnsubscribeRequestParams, listeners.on_unsubscribe)
    server.resource(URI, mime_type="text/plain")(tools["briefing"])
    only_reads = types.ToolAnnotations(read_only_hint=True, open_world_hint=False)
    for tool in tools.values():
        # A structured result is shown to some models as escaped JSON.
        server.tool(annotations=only_reads, structured_output=False)(tool)
    return server
