"""`POST /alertmanager`: Prometheus Alertmanager's webhook. An alert is a problem while it fires."""

from typing import Literal

from pydantic import Field
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ambient_awareness.api.awareness import Awareness
from ambient_awareness.events import Event, Note, Problem, ProblemCleared
from ambient_awareness.events.fields import Timestamp
from ambient_awareness.service.arguments import Arguments, checked
from ambient_awareness.service.http.messages import Json, object_in, post
from ambient_awareness.service.reports import store
from ambient_awareness.state.durations import HOUR

CRITICAL = frozenset({"critical", "page", "fatal", "emergency"})
INFORMATIONAL = frozenset({"none", "info", "informational", "information", "debug", "heartbeat"})
# These always fire, to show that alerting works or to inhibit others.
HEARTBEATS = frozenset({"watchdog", "deadmansswitch", "deadmanssnitch", "infoinhibitor"})
# Alertmanager repeats what fires every 4 hours by default, and never ends a silenced alert.
STALE_AFTER, EXPIRES_AFTER = 5 * HOUR, 25 * HOUR


class PrometheusAlert(Arguments):
    status: Literal["firing", "resolved"]
    fingerprint: str = Field(min_length=1)
    labels: dict[str, str]
    annotations: dict[str, str] | None = None
    began: Timestamp | None = Field(default=None, alias="startsAt")


class AlertmanagerWebhook(Arguments):
    version: Literal["4"]
    alerts: list[PrometheusAlert]
    truncated: int = Field(default=0, ge=0, alias="truncatedAlerts")


def event_for(alert: PrometheusAlert) -> Event:
    name = alert.labels.get("alertname") or "unnamed"
    key = f"prometheus:{name}:{alert.fingerprint}"
    severity = alert.labels.get("severity", "").lower()
    if alert.status == "resolved" or severity in INFORMATIONAL or name.lower() in HEARTBEATS:
        return ProblemCleared(key=key, began=alert.began)
    annotations = alert.annotations or {}
    said = (annotations.get(each, "").strip() for each in ("summary", "description", "message"))
    text = next(filter(None, said), name)
    instance = alert.labels.get("instance", "")
    if instance not in text:
        text += f" on {instance}"
    return Problem(
        key=key,
        text=text,
        severity="critical" if severity in CRITICAL else "warning",
        began=alert.began,
        stale_after=STALE_AFTER,
        ttl=EXPIRES_AFTER,
    )


def alertmanager_routes(aware: Awareness) -> list[Route]:
    def receive(request: Request, body: bytes) -> Response:
        if request.query_params:
            raise ValueError("this route takes no parameter: its alerts are shared")
        webhook = checked(AlertmanagerWebhook, object_in(body))
        events = [event_for(alert) for alert in webhook.alerts]
        notes = []
        if webhook.truncated:
            text = f"Alertmanager left out {webhook.truncated} of a group's alerts (max_alerts)"
            notes.append(Note(text=text))
        # Alertmanager tries again after a 5xx, and never repeats a resolution that was accepted.
        store(aware, [*events, *notes])
        firing = sum(isinstance(event, Problem) for event in events)
        return Json({"firing": firing, "resolved": len(events) - firing}, 202)

    return [post("/alertmanager", receive)]
