"""`POST /alertmanager`: Prometheus Alertmanager's webhook. An alert is a problem while it fires."""

from typing import Literal
from urllib.parse import urlsplit

from pydantic import Field
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ambient_awareness.actors.sources.alertmanager_alerts import PrometheusAlert
from ambient_awareness.api.awareness import Awareness
from ambient_awareness.events import Event, Note, Problem, ProblemCleared
from ambient_awareness.events.frozen import evolve
from ambient_awareness.service.arguments import Arguments, checked
from ambient_awareness.service.http.messages import Json, object_in, post
from ambient_awareness.service.reports import store
from ambient_awareness.state.evidence.alertmanager import SOURCE


class PostedAlert(PrometheusAlert):
    status: Literal["firing", "resolved"]

    def event(self) -> Event:
        problem = self.problem() if self.status == "firing" else None
        return problem or ProblemCleared(key=self.key, began=self.began)


class AlertmanagerWebhook(Arguments):
    version: Literal["4"]
    alerts: list[PostedAlert]
    truncated: int = Field(default=0, ge=0, alias="truncatedAlerts")
    sender: str | None = Field(default=None, alias="externalURL")


def _address(url: str) -> str:
    parts = urlsplit(url)
    return parts.netloc.rpartition("@")[2].lower() + parts.path.rstrip("/")


def alertmanager_routes(aware: Awareness) -> list[Route]:
    def receive(request: Request, body: bytes) -> Response:
        if request.query_params:
            raise ValueError("this route takes no parameter: its alerts are shared")
        webhook = checked(AlertmanagerWebhook, object_in(body))
        events = [alert.event() for alert in webhook.alerts]
        polled = aware.engine.config.alertmanager
        # With `receiver`, a poll need not list all that is posted.
        if (
            polled
            and not polled.receiver
            and _address(polled.url) == _address(webhook.sender or "")
        ):
            events = [evolve(event, source=SOURCE) for event in events]
        notes = []
        if webhook.truncated:
            text = f"Alertmanager left out {webhook.truncated} of a group's alerts (max_alerts)"
            notes.append(Note(text=text))
        # Alertmanager tries again after a 5xx, and never repeats a resolution that was accepted.
        store(aware, [*events, *notes])
        firing = sum(isinstance(event, Problem) for event in events)
        return Json({"firing": firing, "resolved": len(events) - firing}, 202)

    return [post("/alertmanager", receive)]
