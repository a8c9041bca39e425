"""Who answers for a store: its server, else its daemon, else this process."""

from __future__ import annotations

from ambient_awareness.link.daemon import Daemon
from ambient_awareness.link.failures import Absent, Unconfirmed
from ambient_awareness.link.folders import is_url
from ambient_awareness.link.server import Server

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def daemon_of(
    store: str, paths: tuple[str, ...] = (), config: str | None = None, *, wait: float = 5
) -> Daemon | None:
    """A database has none."""
    return None if is_url(store) else Daemon(store, paths, config, wait=wait)


class Router:
    """Asks for an operation of the table. `here` answers when neither of the others does."""

    def __init__(
        self,
        server: Server | None,
        daemon: Daemon | None,
        here: Callable[[str, dict[str, Any]], Any],
    ) -> None:
        self._others = [each for each in (server, daemon) if each]
        self._here = here
        self.passed_over: list[str] = []  # Why, at the last request, if the user should know.

    def ask(self, name: str, arguments: dict[str, Any], probe: dict[str, Any] | None = None) -> Any:
        """Raises `ValueError` when the request is refused.

        An operation that must not be done twice has a `probe`: arguments with which it does
        nothing. They are sent first, so one that is hung never holds the real ones. Whoever is
        given those is the last to be asked, and `Unconfirmed` is raised if it falls silent.
        """
        self.passed_over.clear()
        for other in self._others:
            is_given = False
            try:
                if probe is not None:
                    other.ask(name, probe, is_probe=True)
                    is_given = True
                return other.ask(name, arguments)
            except (Absent, Unconfirmed) as failure:
                if is_given and isinstance(failure, Unconfirmed):
                    raise
                if isinstance(failure, Absent) and failure.args:
                    self.passed_over.append(str(failure))
        return self._here(name, arguments)
