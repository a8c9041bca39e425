"""A short look at a store: through its server, else by holding it for one pass."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import ambient_awareness
from ambient_awareness import Awareness, Config, StoreError, discovery
from ambient_awareness.config import load_config
from ambient_awareness.events import SourceFailed
from ambient_awareness.integrations.raw_http import post

_PATIENCE = 2.5  # Seconds to wait for another pass to end.


@contextmanager
def one_pass(
    store: str | None,
    paths: Sequence[str],
    config: Config | None = None,
    wait: float = 2,
    build: Callable[..., Awareness] = Awareness,
) -> Iterator[Awareness]:
    """When something else keeps the store, the pass goes on without it."""
    config = (config or load_config(None)).changed(watch_files=False)
    deadline = time.monotonic() + _PATIENCE
    aware = build(paths, config=config, store=store)
    try:
        while True:
            try:
                aware.start(wait)
                break
            except StoreError:
                if time.monotonic() > deadline:
                    aware = build(paths, config=config)
                    aware.emit(SourceFailed(name="store", error="it is busy, so news is missing"))
                time.sleep(0.03)
        yield aware
    finally:
        aware.stop()


@contextmanager
def borrowed(store: str, paths: Sequence[str], wait: float = 2) -> Iterator[Any]:
    """A client of the store's server when that answers, and else `one_pass`."""
    with ExitStack() as stack:
        aware: Any = None
        if server := discovery.find_server(store):
            with suppress(OSError):
                # A client would wait for a server that is gone to come back.
                if post(server, "/events", [])[0] in (202, 422):
                    aware = stack.enter_context(
                        ambient_awareness.connect(server[0], token=server[1])
                    )
        yield aware or stack.enter_context(one_pass(store, paths, wait=wait))
