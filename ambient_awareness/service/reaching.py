"""Who answers a command or a tool that waits: the store's server, its daemon, or a loop here."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

from ambient_awareness.config import files as config_files
from ambient_awareness.link.daemon import Daemon
from ambient_awareness.link.folders import is_url
from ambient_awareness.link.router import Router
from ambient_awareness.link.server import Server
from ambient_awareness.link.waiting import SLICE

Ask = Callable[[str, dict[str, Any]], Any]

_PATIENCE = SLICE + 5


@contextmanager
def for_waiting(store: str, project: str, config: str | None) -> Iterator[Ask]:
    """It starts the daemon as a hook would. A loop here leaves a folder to whoever needs it."""
    with ExitStack() as stack:

        @cache
        def here() -> Ask:
            from ambient_awareness.config.loading import load_layers
            from ambient_awareness.service.local_pass import one_pass, unattended
            from ambient_awareness.service.operations import Operations

            settings = load_layers(project, config, lenient=True)
            if is_url(store):
                return Operations(stack.enter_context(one_pass(store, [project], settings))).call
            return Operations(stack.enter_context(unattended(project, config=settings))).call

        is_allowed = config_files.settings(project, config).get("daemon", True)
        may_start = is_allowed and os.environ.get("AMBIENT_DAEMON") != "0"
        daemon = Daemon(
            store, (project,), config, wait=_PATIENCE, is_keeper=True, may_start=may_start
        )
        others = Server(store, _PATIENCE), None if is_url(store) else daemon
        yield Router(*others, lambda name, given: here()(name, given)).ask
