"""The two moments that LangChain has no hook for: the model's own call, and a run's very end."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import fields
from typing import Any, NamedTuple, cast

from ambient_awareness.config.extras import needs_extra
from ambient_awareness.conversation.engine import Engine

with needs_extra("langchain"):
    from langchain.agents.middleware import ModelRequest
    from langchain_core.messages import AnyMessage, convert_to_messages
    from langgraph.channels import UntrackedValue


class Edit(NamedTuple):
    around: Callable[[list[AnyMessage]], AbstractContextManager[list[AnyMessage]]]  # A call.
    engine: Engine


def at_the_model(request: ModelRequest[Any], edit: Edit) -> ModelRequest[Any]:
    """The request, with `edit` put off until every later middleware has had its way.

    LangChain has no hook there. But `override` keeps a request's class, also for another model.
    """

    class Deferred(ModelRequest[Any]):
        def __getattribute__(self, name: str) -> Any:
            value = super().__getattribute__(name)
            is_bare = name == "model" and not (type(value) is _Model and value.ambient_edit is edit)
            return _Model(value, edit) if is_bare else value

    return Deferred(**{each.name: getattr(request, each.name) for each in fields(request)})


class _StandIn:
    """Passes for what it wraps, even to `isinstance`, by which middleware tells providers apart."""

    def __init__(self, wrapped: Any, edit: Edit) -> None:
        self._wrapped, self.ambient_edit = wrapped, edit

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        return self._wrapped.__class__

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_wrapped"), name)

    def __eq__(self, other: object) -> bool:
        return bool(self._wrapped == other)

    def __or__(self, other: object) -> Any:
        return self._wrapped | other


class _Model(_StandIn):
    """An agent always binds its model, so a middleware's own plain call is left as it is."""

    def bind(self, **options: Any) -> "_Bound":
        return _Bound(self._wrapped.bind(**options), self.ambient_edit)

    def bind_tools(self, *tools: Any, **options: Any) -> "_Bound":
        return _Bound(self._wrapped.bind_tools(*tools, **options), self.ambient_edit)


class _Bound(_StandIn):
    def invoke(self, input: Any, *rest: Any, **options: Any) -> Any:
        with self._edited(input) as edited:
            return self._wrapped.invoke(edited, *rest, **options)

    async def ainvoke(self, input: Any, *rest: Any, **options: Any) -> Any:
        with ExitStack() as stack:
            engine = self.ambient_edit.engine
            edited = await engine.off_the_loop(lambda: stack.enter_context(self._edited(input)))
            return await self._wrapped.ainvoke(edited, *rest, **options)

    def _edited(self, input: Any) -> AbstractContextManager[Any]:
        if not isinstance(input, list):
            return nullcontext(input)
        return self.ambient_edit.around(cast("list[AnyMessage]", convert_to_messages(input)))


class Ending(str):
    """What to do when the run ends. It is a string, since hosts serialise a stream's updates."""

    act: Callable[[], None]


class AtTheEnd(UntrackedValue[Any]):
    """LangGraph tells a channel when no node is left to run, which no hook can know."""

    def finish(self) -> bool:
        if self.is_available() and isinstance(ending := self.get(), Ending):
            ending.act()
        return False
