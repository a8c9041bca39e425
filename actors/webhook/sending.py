"""Telling a person: escalations and advice go to a webhook."""

import re
from contextlib import suppress
from urllib.parse import parse_qs, urlsplit

from ambient_awareness.actors.runtime.back_off import back_off
from ambient_awareness.actors.runtime.clock import Timers
from ambient_awareness.actors.runtime.faults import Faults
from ambient_awareness.actors.runtime.http import Answer, Client
from ambient_awareness.actors.runtime.supervision import Actor
from ambient_awareness.actors.webhook.messages import Message
from ambient_awareness.actors.webhook.outbox import MAX_WAITING, Outbox
from ambient_awareness.config.tables import Webhook

_FIRST_PAUSE, _LONGEST_PAUSE, _LONGEST_ASKED_PAUSE = 5, 600, 3600
_RETRIES = 12
_RECEIVER_IS_AWAY = (0, 408, 425, 429, *range(500, 600))
_DISCORD_PATH = r"/api(/v\d+)?/webhooks/\d+/[\w-]+/?"


class WebhookActor(Actor):
    """Posts one message at a time, critical first. None is given up while its problem stands."""

    def __init__(self, webhook: Webhook, outbox: Outbox, timers: Timers, faults: Faults) -> None:
        super().__init__("webhook", faults)
        self._webhook, self._outbox, self._timers = webhook, outbox, timers
        self._failures: dict[str, int] = {}  # By id, so that nothing here outlasts an erasure.
        self._resting: set[str] = set()  # Refused, while others may get through.
        self._backing_off = False
        outbox.on_message = self.wake

    def work(self) -> None:
        while not (self.stopped or self._backing_off) and (
            message := self._outbox.next(self._resting)
        ):
            self._post(message)

    def _post(self, message: Message) -> None:
        hook, body = self._webhook, message.body(self._timers.now())
        try:
            answer = Client(hook.token_env).request(_confirming(hook.url), hook.timeout, body)
        except RuntimeError as error:  # No thread was to be had, which is worth retrying too.
            answer = Answer(0, str(error))
        if 200 <= answer.status < 300:
            self._end(message, delivered=True)
            self._faults.recover(self.name)
            return
        id, now = message.id, self._timers.now()
        failures = self._failures[id] = self._failures.pop(id, 0) + 1
        if len(self._failures) > 2 * MAX_WAITING:  # Some have left the outbox another way.
            del self._failures[next(iter(self._failures))]
        if failures > _RETRIES and not self._outbox.stands(message):
            self._end(message, delivered=False)
        elif answer.status in _RECEIVER_IS_AWAY and failures <= _RETRIES:
            pause = back_off(failures, _FIRST_PAUSE, _LONGEST_PAUSE)
            with suppress(KeyError, ValueError):
                asked = float(answer.headers["retry-after"])
                pause = min(max(pause, asked), _LONGEST_ASKED_PAUSE)
            self._backing_off = True
            self._timers.at(now + pause, self._resume)
        else:
            self._resting.add(id)
            self._timers.at(now + _LONGEST_PAUSE, lambda due: self._retry(id))
        self._faults.report(self.name, answer.detail)

    def _end(self, message: Message, *, delivered: bool) -> None:
        self._failures.pop(message.id, None)
        self._outbox.done(message, delivered=delivered)

    def _resume(self, due: float) -> None:
        self._backing_off = False
        self.wake()

    def _retry(self, id: str) -> None:
        self._resting.discard(id)
        self.wake()


def _confirming(url: str) -> str:
    """Unless it is asked to wait, Discord gives no error for a message that it fails to save."""
    parts = urlsplit(url)
    if not re.fullmatch(_DISCORD_PATH, parts.path) or "wait" in parse_qs(parts.query):
        return url
    return parts._replace(query=f"{parts.query}&wait=true".lstrip("&")).geturl()
