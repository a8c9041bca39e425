"""Whether each configured backend can serve."""

import threading
from collections.abc import Iterator, Mapping
from queue import SimpleQueue
from typing import TYPE_CHECKING

from ambient_awareness.actors.sources.base import SECOND_LOOK_S, Context, LiveSource, Source
from ambient_awareness.actors.sources.builtin import Surroundings
from ambient_awareness.config.tables import Backend
from ambient_awareness.events import BackendHealth

if TYPE_CHECKING:
    from ambient_awareness.actors.sources.backend_probe import Probe


class BackendsSource(LiveSource):
    """Probes side by side, and reports each backend as soon as it has answered."""

    def __init__(self, name: str, every: float, backends: Mapping[str, Backend]) -> None:
        super().__init__(name, every)
        self._backends = backends
        self._probes: dict[str, Probe] = {}
        self._reports: dict[str, BackendHealth] = {}

    def poll(self, context: Context) -> Iterator[BackendHealth]:
        from ambient_awareness.actors.sources.backend_probe import Probe

        reports: SimpleQueue[BackendHealth | Exception] = SimpleQueue()

        def ask(name: str, probe: Probe) -> None:
            try:
                self._reports[name] = probe.run(SECOND_LOOK_S)
                reports.put(self._reports[name])
            except Exception as error:
                reports.put(error)

        self._probes = {
            name: Probe(name, each, self._reports.get(name))
            for name, each in self._backends.items()
        }
        for item in self._probes.items():
            threading.Thread(target=ask, args=item, name="ambient probe", daemon=True).start()
        for _ in self._probes:
            if isinstance(report := reports.get(), Exception):
                raise report
            yield report

    def interrupt(self) -> None:
        for probe in self._probes.values():
            probe.client.abort()


def sources(around: Surroundings) -> list[Source]:
    every, backends = around.config.tick_seconds, around.config.backends
    return [BackendsSource("backends", every, backends)] if backends else []
