"""A loop of this process's own, which holds a store for one short pass."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ambient_awareness import Awareness, Config, StoreError
from ambient_awareness.actors.sources.builtin import Workspaces, label_workspaces
from ambient_awareness.actors.storage.hand_over import gate
from ambient_awareness.actors.storage.opening import Location
from ambient_awareness.config.loading import load_config
from ambient_awareness.config.plugins import STAND_IN, load_plugins
from ambient_awareness.events import SourceFailed
from ambient_awareness.link.daemon import Daemon
from ambient_awareness.link.failures import Absent, Unconfirmed
from ambient_awareness.renderers.slots import section_names

BUSY = SourceFailed(name="store", error="it is busy, so news is missing")
_FLUSH_WAIT = 1.5


def unattended(workspace: Workspaces, *, config: Config, store: Location = None) -> Awareness:
    """For a hook, the daemon and the MCP server: a broken plug-in costs only its own line."""
    if not config.plugins:
        return Awareness(workspace, config=config, store=store)
    sections = load_plugins(config, (), label_workspaces(workspace), lenient=True)
    if config.sections:
        known = (*section_names(sections), "hosts")
        broken = (each.key for each in sections if each.key.startswith(STAND_IN))
        config = config.changed(sections=[*(n for n in config.sections if n in known), *broken])
    config = config.changed(plugins={})
    return Awareness(workspace, config=config, store=store, extensions=sections)


@contextmanager
def one_pass(
    store: str | None,
    paths: Sequence[str],
    config: Config | None = None,
    wait: float = 2,
    build: Callable[..., Awareness] = unattended,
) -> Iterator[Awareness]:
    """It waits only for another short pass, and never asks anyone for the store.

    While the daemon holds the store, the pass begins from a copy. While a host does, it has none.
    On a database it is a guest among the replicas, and reads nothing of this machine.
    """
    config = (config or load_config(None)).changed(watch_files=False)
    aware = build(paths, config=config, store=store)
    aware.engine.storage.is_host = False
    aware.engine.assembly.is_one_pass = True
    if aware.engine.storage.address:
        with _as_guest(aware, wait):
            yield aware
        return
    with ExitStack() as stack:
        if folder := aware.engine.storage.folder:
            stack.enter_context(gate(folder))
        stack.callback(aware.stop)
        try:
            aware.start(wait)
        except StoreError:
            assert folder
            stack.close()
            aware = _beside(folder, build(paths, config=config))
            stack.callback(aware.stop)
            aware.start(wait)
        yield aware


@contextmanager
def _as_guest(aware: Awareness, wait: float) -> Iterator[None]:
    from ambient_awareness.service.guest import GuestLookup

    try:
        aware.start(wait)
        aware.engine.reader.lookup = GuestLookup(aware.engine)
        yield
    finally:
        aware.stop()


def _beside(folder: Path, aware: Awareness) -> Awareness:
    with suppress(Absent, Unconfirmed):
        if Daemon(str(folder), wait=_FLUSH_WAIT).ask("flush", {})["stored"]:
            aware.engine.storage.copy_of = folder
            return aware
    aware.emit(BUSY)
    return aware
