"""Whether each configured LLM backend answers on its health route."""

import threading
from collections.abc import Mapping
from queue import SimpleQueue
from urllib.parse import urlsplit

from ambient_awareness.actors.runtime.http import Exchange
from ambient_awareness.actors.sources.base import Source
from ambient_awareness.actors.sources.builtin import Surroundings
from ambient_awareness.config_tables import Backend
from ambient_awareness.events import BackendHealth

_ROUTES = {"vllm": "/health", "llama.cpp": "/health", "ollama": "/api/version"}


def health_url(backend: Backend) -> str:
    """The URL may be the server's root, the base that a client is given, or the route itself."""
    if backend.kind == "url":
        return backend.url
    parts = urlsplit(backend.url)
    path = parts.path.rstrip("/")
    if backend.kind == "openai":
        path = (path.removesuffix("/models") or "/v1") + "/models"
    else:
        route = _ROUTES[backend.kind]
        path = path.removesuffix(route).removesuffix("/v1") + route
    return parts._replace(path=path).geturl()


class BackendsSource(Source):
    """Probes side by side, and reports each backend as soon as it has answered."""

    def __init__(self, name: str, every: float, backends: Mapping[str, Backend]) -> None:
        super().__init__(name, every)
        self._backends = backends
        self._exchanges: dict[str, Exchange] = {}

    def poll(self) -> list[BackendHealth]:
        reports: SimpleQueue[BackendHealth | Exception] = SimpleQueue()

        def probe(name: str, exchange: Exchange) -> None:
            try:
                status, detail = exchange.run()
                # A page that redirects is served; a health route that does is the wrong address.
                ok = 200 <= status < (400 if self._backends[name].kind == "url" else 300)
                reports.put(BackendHealth(name=name, ok=ok, detail=None if ok else detail))
            except Exception as error:
                reports.put(error)

        self._exchanges = {
            name: Exchange(health_url(each), each.timeout, each.api_key_env)
            for name, each in self._backends.items()
        }
        for item in self._exchanges.items():
            threading.Thread(target=probe, args=item, name="ambient probe", daemon=True).start()
        for _ in self._exchanges:
            if isinstance(report := reports.get(), Exception):
                raise report
            self.send_ahead([report])
        return []

    def interrupt(self) -> None:
        for exchange in self._exchanges.values():
            exchange.abort()


def sources(around: Surroundings) -> list[Source]:
    every, backends = around.config.tick_seconds, around.config.backends
    return [BackendsSource("backends", every, backends)] if backends else []
