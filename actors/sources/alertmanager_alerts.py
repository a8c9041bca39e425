"""What an alert of Prometheus means here, whether Alertmanager posted it or was polled for it."""

import re

from pydantic import BaseModel, ConfigDict, Field

from ambient_awareness.events import Problem
from ambient_awareness.events.clipping import head
from ambient_awareness.events.fields import Timestamp
from ambient_awareness.state.evidence.alertmanager import EXPIRES_AFTER, STALE_AFTER

CRITICAL = frozenset({"critical", "page", "fatal", "emergency"})
INFORMATIONAL = frozenset({"none", "info", "informational", "information", "debug", "heartbeat"})
# These always fire, to show that alerting works or to inhibit others.
HEARTBEATS = frozenset({"watchdog", "deadmansswitch", "deadmanssnitch", "infoinhibitor"})
# What an alert is about. `pod` comes late, as beside one of the others it is often the exporter's.
OBJECTS = (
    *("deployment", "statefulset", "daemonset", "cronjob", "job_name"),
    *("horizontalpodautoscaler", "persistentvolumeclaim", "pod", "node"),
)


class Reply(BaseModel):
    model_config = ConfigDict(strict=True, defer_build=True)


class PrometheusAlert(Reply):
    fingerprint: str = Field(min_length=1)
    labels: dict[str, str]
    annotations: dict[str, str] | None = None
    began: Timestamp | None = Field(default=None, alias="startsAt")
    generator: str | None = Field(default=None, alias="generatorURL")

    @property
    def name(self) -> str:
        return self.labels.get("alertname") or "unnamed"

    @property
    def key(self) -> str:
        return f"prometheus:{self.name}:{self.fingerprint}"

    def _with_subject(self, text: str) -> str:
        """The names that the text lacks go first, where no clipping takes them."""
        labels = {name: value for name, value in self.labels.items() if value}
        instance, job = labels.get("instance", ""), labels.get("job")
        if kind := next((each for each in OBJECTS if each in labels), None):
            subject = [labels[kind], labels.get("container") if kind == "pod" else None]
            # A pod that is named after the job is the one that was scraped, so that is its address.
            instance = instance if kind == "pod" and job and job in labels[kind] else ""
        else:
            subject = [labels.get("service") or (None if instance else job)]
        names = dict.fromkeys(filter(None, (labels.get("namespace"), *subject)))
        path = "/".join(
            n for n in names if not re.search(rf"(?<![\w-]){re.escape(n)}(?![\w-])", text)
        )
        text = f"{path}: {text}" if path else text
        return text if instance in text else f"{text} on {instance}"

    def problem(self) -> Problem | None:
        """What it is while it fires."""
        severity = self.labels.get("severity", "").lower()
        if severity in INFORMATIONAL or self.name.lower() in HEARTBEATS:
            return None
        notes = {name: text.strip() for name, text in (self.annotations or {}).items()}
        said = map(notes.get, ("summary", "description", "message"))
        labels = ", ".join(f"{name}={value}" for name, value in sorted(self.labels.items()))
        details = {"labels": labels, **dict(sorted(notes.items())), "generator": self.generator}
        details.pop("summary", None)
        return Problem(
            key=self.key,
            text=self._with_subject(next(filter(None, said), self.name)),
            severity="critical" if severity in CRITICAL else "warning",
            # The webhook gives nanoseconds and the API milliseconds, and a later start is news.
            began=self.began and self.began // 1,
            stale_after=STALE_AFTER,
            ttl=EXPIRES_AFTER,
            evidence="\n".join(f"{k}: {head(v, 600)}" for k, v in details.items() if v),
        )
