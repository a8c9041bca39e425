"""Telling a person: escalations, and advice on critical problems, go to a webhook."""

import html
import threading
from collections import deque
from dataclasses import dataclass

import orjson

from ambient_awareness.actors.runtime.clock import Timers
from ambient_awareness.actors.runtime.faults import Faults
from ambient_awareness.actors.runtime.http import Exchange
from ambient_awareness.actors.runtime.listener import Listener
from ambient_awareness.config_tables import Webhook
from ambient_awareness.events import AlertEscalated, Event, InvestigationFinished
from ambient_awareness.events.base import owner_of
from ambient_awareness.renderers.escaping import clean
from ambient_awareness.state import State
from ambient_awareness.state.subjects.alerts import alert_of

MAX_WAITING = 100
BACK_OFF = (5, 10, 20, 40, 80, 160, 320, 600, 600, 600, 600, 600)
_WORTH_RETRYING = (0, 408, 425, 429, *range(500, 600))
_LOSSES = "webhook messages"


@dataclass(eq=False)
class Message:
    body: bytes
    critical: bool
    failures: int = 0


def _inert(text: str) -> str:
    """Outside text as a code span that no chat service reads a mention, link or markup in."""
    text = (
        html.escape(text, quote=False).replace("`", "'").replace("@", "\N{FULLWIDTH COMMERCIAL AT}")
    )
    return f"`{text}`"


def _message(
    key: str, number: int, problem: str, severity: str, advice: str | None, event: Event
) -> Message:
    escalated = type(event) is AlertEscalated
    problem, advice = clean(problem, 400), advice and clean(advice, 1000)
    text = f"{'Alert escalated' if escalated else 'Alert'} ({severity}): {_inert(problem)}"
    fields = {
        "text": f"{text} Advice: {_inert(advice)}" if advice else text,
        "kind": "alert_escalated" if escalated else "advice",
        "key": key,
        "alert": number,
        "severity": severity,
        "problem": problem,
        "recommendation": advice,
        "at": event.at,
    }
    if user := owner_of(event):
        fields["user"] = user
    return Message(orjson.dumps(fields), severity == "critical")


class WebhookActor(Listener):
    """Posts one message at a time, critical first. Nothing waits for it."""

    def __init__(self, webhook: Webhook, timers: Timers, faults: Faults) -> None:
        super().__init__("webhook", faults)
        self._webhook, self._timers = webhook, timers
        self._waiting: list[Message] = []
        self._advised: deque[int] = deque(maxlen=1024)
        self._queue_lock = threading.Lock()
        self._backing_off = False
        self._lost = 0

    def queue(self, folded: tuple[Event, ...], state: State) -> bool:
        for event in folded:
            if type(event) is AlertEscalated:
                alert = alert_of(state, event)
                advice = alert.recommendation if alert and alert.id == event.alert else None
                self._put(
                    _message(event.key, event.alert, event.text, event.severity, advice, event)
                )
            elif type(event) is InvestigationFinished and event.recommendation:
                alert = alert_of(state, event)
                if not alert or alert.severity != "critical" or alert.id in self._advised:
                    continue
                if (advice := alert.recommendation) == event.recommendation.strip():
                    self._advised.append(alert.id)
                    self._put(_message(alert.key, alert.id, alert.text, "critical", advice, event))
        return bool(self._waiting)

    def _put(self, message: Message) -> None:
        with self._queue_lock:
            self._waiting.append(message)
            if len(self._waiting) > MAX_WAITING:
                self._waiting.remove(min(self._waiting, key=lambda each: each.critical))
                self._lose(1)

    def _lose(self, count: int) -> None:
        self._lost += count
        self._faults.report(_LOSSES, f"{self._lost} not delivered")

    def handle(self) -> None:
        while not (self.stopped or self._backing_off):
            with self._queue_lock:
                if not self._waiting:
                    return
                message = max(self._waiting, key=lambda each: each.critical)
                self._waiting.remove(message)
            self._post(message)

    def _post(self, message: Message) -> None:
        hook = self._webhook
        try:
            status, detail = Exchange(hook.url, hook.timeout, hook.token_env, message.body).run()
        except RuntimeError as error:  # No thread was to be had, which is worth retrying too.
            status, detail = 0, str(error)
        if 200 <= status < 300:
            self._faults.recover(self.name)
            return
        with self._queue_lock:
            if status in _WORTH_RETRYING and message.failures < len(BACK_OFF):
                self._waiting.insert(0, message)
                self._backing_off = True
                self._timers.at(self._timers.now() + BACK_OFF[message.failures], self._resume)
                message.failures += 1
            else:
                self._lose(1)
        self._faults.report(self.name, detail)

    def _resume(self, due: float) -> None:
        self._backing_off = False
        self.handle_soon()

    def finish(self) -> None:
        with self._queue_lock:
            if self._waiting:
                self._lose(len(self._waiting))
