"""What an alert of Prometheus means here, whether Alertmanager posted it or was polled for it."""

from pydantic import BaseModel, ConfigDict, Field

from ambient_awareness.events import Problem
from ambient_awareness.events.clipping import head
from ambient_awareness.events.fields import Timestamp
from ambient_awareness.state.evidence.alertmanager import EXPIRES_AFTER, STALE_AFTER

CRITICAL = frozenset({"critical", "page", "fatal", "emergency"})
INFORMATIONAL = frozenset({"none", "info", "informational", "information", "debug", "heartbeat"})
# These always fire, to show that alerting works or to inhibit others.
HEARTBEATS = frozenset({"watchdog", "deadmansswitch", "deadmanssnitch", "infoinhibitor"})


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

    def problem(self) -> Problem | None:
        """What it is while it fires."""
        severity = self.labels.get("severity", "").lower()
        if severity in INFORMATIONAL or self.name.lower() in HEARTBEATS:
            return None
        notes = {name: text.strip() for name, text in (self.annotations or {}).items()}
        said = map(notes.get, ("summary", "description", "message"))
        text, instance = next(filter(None, said), self.name), self.labels.get("instance", "")
        labels = ", ".join(f"{name}={value}" for name, value in sorted(self.labels.items()))
        details = {"labels": labels, **dict(sorted(notes.items())), "generator": self.generator}
        details.pop("summary", None)
        return Problem(
            key=self.key,
            text=text if instance in text else f"{text} on {instance}",
            severity="critical" if severity in CRITICAL else "warning",
            # The webhook gives nanoseconds and the API milliseconds, and a later start is news.
            began=self.began and self.began // 1,
            stale_after=STALE_AFTER,
            ttl=EXPIRES_AFTER,
            evidence="\n".join(f"{k}: {head(v, 600)}" for k, v in details.items() if v),
        )
