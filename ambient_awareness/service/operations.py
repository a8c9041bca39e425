"""The one table of operations.

An operation is a function with one parameter, whose annotation is the model that checks its
arguments. It has the function's name, returns JSON, and may be called from any thread. It raises
`ValueError` to refuse, and `Unavailable` when the loop cannot do it.
"""

import inspect
from collections.abc import Callable, Iterable
from typing import Any

from ambient_awareness.api.awareness import Awareness
from ambient_awareness.events.masking import safe_text
from ambient_awareness.service import (
    briefings,
    clients,
    hooks,
    memory,
    reports,
    tool_calls,
    waiting,
)
from ambient_awareness.service.arguments import Arguments, checked

Operation = Callable[[Any], Any]

# Each is called once for an `Awareness`, so its operations may share state.
GROUPS: tuple[Callable[[Awareness], Iterable[Operation]], ...] = (
    briefings.operations,
    clients.operations,
    hooks.operations,
    memory.operations,
    reports.operations,
    tool_calls.operations,
    waiting.operations,
)


class Operations:
    def __init__(self, aware: Awareness) -> None:
        found = (operation for group in GROUPS for operation in group(aware))
        self._table = {each.__name__: (_model_of(each), each) for each in found}

    def call(self, name: str, arguments: object) -> Any:
        if name not in self._table:
            raise ValueError(f"there is no operation {safe_text(name, 60)!r}")
        model, operation = self._table[name]
        return operation(checked(model, arguments))


def _model_of(operation: Operation) -> type[Arguments]:
    (parameter,) = inspect.signature(operation, eval_str=True).parameters.values()
    model: type[Arguments] = parameter.annotation
    return model
