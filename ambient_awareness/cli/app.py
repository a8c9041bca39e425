"""`--app`: a host's own sections, and functions that register its callbacks."""

from __future__ import annotations

import importlib
import inspect
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from ambient_awareness import Awareness, Section


class App:
    """All that the `--app` options of one command name."""

    def __init__(self, addresses: tuple[str, ...] = ()) -> None:
        self.sections: list[Section[Any]] = []
        self.functions: list[tuple[str, Callable[[Awareness], object]]] = []
        for address in addresses:
            self._load(address)

    def __bool__(self) -> bool:
        return bool(self.sections or self.functions)

    def _load(self, address: str) -> None:
        from ambient_awareness import Section

        module, _, attribute = address.partition(":")
        if not (module and attribute):
            raise click.BadParameter(f"{address!r} is not module:attribute")
        sys.path.append(os.getcwd())
        with _running(address):
            found = getattr(importlib.import_module(module), attribute)
        for each in found if isinstance(found, list | tuple) else [found]:
            if isinstance(each, Section):
                self.sections.append(each)
            elif callable(each) and not inspect.iscoroutinefunction(each):
                self.functions.append((address, each))
            else:
                raise click.BadParameter(
                    f"{address} is not a Section, a plain function or a list of them"
                )

    def awareness(self, *workspace: Any, **arguments: Any) -> Awareness:
        """An instance that is yet to be started, and that each function has been given."""
        from ambient_awareness import Awareness, Section

        aware = Awareness(*workspace, extensions=self.sections, **arguments)
        for address, function in self.functions:
            with _running(address):
                if isinstance(function(aware), Section):
                    raise TypeError("it returned a Section, which --app must name itself")
        return aware


@contextmanager
def _running(address: str) -> Iterator[None]:
    from ambient_awareness.events.log import describe

    # The current folder may be a workspace, which must not gain a `__pycache__`.
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        yield
    except Exception as error:
        raise click.BadParameter(f"{address}: {describe(error)}", param_hint="'--app'") from None
    finally:
        sys.dont_write_bytecode = before
