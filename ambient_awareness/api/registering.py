"""The decorators for a host's own sources, rules, investigators, remedies and jobs."""

from collections.abc import Callable
from typing import Any, TypeVar, overload

from ambient_awareness.actors.engine import LiveEngine
from ambient_awareness.actors.runtime.callbacks import Callback
from ambient_awareness.actors.sources.function import FunctionSource, RuleSource
from ambient_awareness.events import RuleChecked
from ambient_awareness.events.alerts import Investigator, Remedy
from ambient_awareness.events.core import Schedule
from ambient_awareness.events.fields import Severity

F = TypeVar("F", bound=Callable[..., Any])


class Registering:
    """Each decorator takes `def` or `async def`, before or after `start()`, and returns it."""

    engine: LiveEngine

    def source(self, name: str, every: float = 30) -> Callable[[F], F]:
        """For a function that returns an event, a dict, a list of them or `None`.

        It may take a `Poll`.
        """
        schedule = Schedule(name=_named(name, "source"), every=every)

        def register(function: F) -> F:
            self.engine.add_source(
                FunctionSource(schedule.name, schedule.every, Callback(function))
            )
            return function

        return register

    def rule(self, key: str, severity: Severity = "warning") -> Callable[[F], F]:
        """For a function of `(state, now)` that returns a problem's text, or `None`."""
        template, wiring = (
            RuleChecked(key=_named(key, "rule"), severity=severity),
            self.engine.wiring,
        )

        def register(function: F) -> F:
            def look() -> tuple[object, float]:
                return wiring.reader.page.state, wiring.clock.now()

            self.engine.add_source(
                RuleSource(template, self.engine.config.tick_seconds, Callback(function), look)
            )
            return function

        return register

    @overload
    def investigator(self, severity: F, /) -> F: ...
    @overload
    def investigator(
        self,
        severity: Severity | None = None,
        match: str = "*",
        name: str | None = None,
        timeout: float = 60,
    ) -> Callable[[F], F]: ...
    def investigator(
        self, severity: Any = None, match: str = "*", name: str | None = None, timeout: float = 60
    ) -> Any:
        """For a function that takes an `Investigation` and returns advice or `None`.

        `match` is a glob on alert keys. For each alert, the most specific investigator runs.
        """
        if callable(severity):
            return self.investigator()(severity)

        def register(function: F) -> F:
            callback = Callback(function)
            known_as = name or callback.name
            record = Investigator(name=known_as, severity=severity, match=match, timeout=timeout)
            self.engine.wiring.investigators[record] = callback
            self.engine.reconfigure()
            return function

        return register

    def remedy(
        self,
        pattern: str,
        auto: bool = True,
        *,
        name: str | None = None,
        cooldown: float = 300,
        attempts: int = 3,
        settle: float = 120,
        timeout: float = 60,
    ) -> Callable[[F], F]:
        """For a fix to alerts, or services in pain, whose key matches the glob `pattern`.

        It may take the alert. It has worked only if the problem clears within `settle` seconds
        of its return. With `auto=False` it waits for `approve`.
        """
        _named(pattern, "remedy")

        def register(function: F) -> F:
            callback = Callback(function)
            record = Remedy(
                name=name or callback.name,
                pattern=pattern,
                auto=auto,
                cooldown=cooldown,
                attempts=attempts,
                settle=settle,
                timeout=timeout,
            )
            self.engine.wiring.remedies[record] = callback
            self.engine.reconfigure()
            return function

        return register

    def job(
        self, name: str, idle: float = 1800, every: float = 300, *, repeat: bool = False
    ) -> Callable[[F], F]:
        """For work to do once nobody has spoken for `idle` seconds, checked `every` so often.

        It may take a `Job`. It runs once in each quiet period, or with `repeat` at every check.
        """
        _named(name, "job")

        def register(function: F) -> F:
            self.engine.add_job(name, function, idle=idle, every=every, repeat=repeat)
            return function

        return register


def _named(name: str, decorator: str) -> str:
    if callable(name):
        raise TypeError(f'@{decorator} needs an argument, as in @aware.{decorator}("name")')
    return name
