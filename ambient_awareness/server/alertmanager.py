"""`POST /alertmanager`: Prometheus Alertmanager's webhook. An alert is a problem while it fires."""

from typing import Literal

from pydantic import Field
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ambient_awareness.awareness import Awareness
from ambient_awareness.events import Event, Problem, ProblemCleared
from ambient_awareness.server.messages import Body, Json, parse, with_body

CRITICAL = frozenset({"critical", "page", "fatal", "emergency"})


class PrometheusAlert(Body):
    status: Literal["firing", "resolved"]
    fingerprint: str = Field(min_length=1)
    labels: dict[str, str]
    annotations: dict[str, str] | None = None


class AlertmanagerWebhook(Body):
    version: Literal["4"]
    alerts: list[PrometheusAlert]
    truncated: int = Field(default=0, ge=0, alias="truncatedAlerts")


def event_for(alert: PrometheusAlert) -> Event:
    name = alert.labels.get("alertname") or "unnamed"
    key = f"prometheus:{name}:{alert.fingerprint}"
    # The severity "none" marks an alert that always fires, to show that alerting works.
    if alert.status == "resolved" or alert.labels.get("severity") == "none":
        return ProblemCleared(key=key)
    annotations = alert.annotations or {}
    said = (annotations.get(each, "").strip() for each in ("summary", "description", "message"))
    text = next(filter(None, said), name)
    instance = alert.labels.get("instance", "")
    if instance not in text:
        text += f" on {instance}"
    critical = alert.labels.get("severity", "").lower() in CRITICAL
    return Problem(key=key, text=text, severity="critical" if critical else "warning")


def alertmanager_routes(aware: Awareness) -> list[Route]:
    def receive(request: Request, body: bytes) -> Response:
        webhook = parse(AlertmanagerWebhook, request, body)
        events = [event_for(alert) for alert in webhook.alerts]
        for event in events:
            aware.emit(event)
        if webhook.truncated:
            text = f"Alertmanager left out {webhook.truncated} of a group's alerts (max_alerts)"
            aware.emit({"kind": "note", "text": text})
        # Alertmanager tries again after a 5xx, and never repeats a resolution that was accepted.
        if not aware.flush():
            raise HTTPException(503, "the alerts could not be taken in yet")
        firing = sum(isinstance(event, Problem) for event in events)
        return Json({"firing": firing, "resolved": len(events) - firing}, 202)

    return [Route("/alertmanager", with_body(receive), methods=["POST"])]
