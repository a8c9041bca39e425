"""`GET /metrics`, for Prometheus."""

from collections.abc import Iterator, Mapping
from typing import Any

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ambient_awareness.api.awareness import Awareness
from ambient_awareness.service.http.messages import profile_of, user_of


class Figures(Collector):
    def __init__(self, aware: Awareness, user: str, profile: str | None) -> None:
        self._aware, self._user, self._profile = aware, user, profile

    def collect(self) -> Iterator[Metric]:
        aware = self._aware
        status, load = aware.status(), aware.state.load
        data = aware.briefing(self._user, self._profile).data
        store: Mapping[str, Any] = status["store"] or {}
        value: float | None
        for name, text, value in (
            ("ticks", "Ticks of the loop.", status["ticks"]),
            ("events_ignored", "Events of unknown kinds.", status["ignored"]),
            ("events_merged", "Reports replaced under load.", status["merged"]),
            ("events_dropped", "Events lost to a full queue.", status["dropped"]),
            ("users_lost", "Users forgotten beyond max_users.", status["users_lost"]),
        ):
            yield CounterMetricFamily(f"ambient_{name}", text, value)
        for name, text, value in (
            ("running", "Whether the loop runs.", status["running"]),
            ("leads", "Whether this replica is the leader.", store.get("leads")),
            ("replicas", "Replicas that share the database.", store.get("replicas")),
            ("faults", "Callbacks and actors that have failed.", len(status["faults"])),
            ("briefing_age_seconds", "Time since the newest observation.", status["age_s"]),
            ("briefing_tokens", "The size of the briefing.", data["tokens"]),
            ("briefing_max_tokens", "The briefing's ceiling.", aware.state.settings.max_tokens),
            ("alerts", "Alerts in the briefing.", len(data["alerts"])),
            ("cpu_ratio", "CPU in use.", load.cpu / 100 if load else None),
            ("ram_ratio", "RAM in use.", load.ram / 100 if load else None),
        ):
            if value is not None:
                yield GaugeMetricFamily(f"ambient_{name}", text, value)
        up = GaugeMetricFamily("ambient_source_up", "Whether a source is ok.", labels=["source"])
        ages = GaugeMetricFamily(
            "ambient_source_age_seconds", "Time since a source was read.", labels=["source"]
        )
        for name, source in status["sources"].items():
            if source["state"] != "unavailable":
                up.add_metric([name], source["state"] == "ok")
            if source["age_s"] is not None:
                ages.add_metric([name], source["age_s"])
        yield from (up, ages)


def metrics_routes(aware: Awareness) -> list[Route]:
    def metrics(request: Request) -> Response:
        registry = CollectorRegistry()
        registry.register(Figures(aware, user_of(request), profile_of(request)))
        return Response(generate_latest(registry), media_type="text/plain; version=0.0.4")

    return [Route("/metrics", metrics)]
