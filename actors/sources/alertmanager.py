"""Alertmanager's alerts and silences, as the truth behind what it posts to our webhook."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from ambient_awareness.actors.sources.base import Context, LiveSource, Source
from ambient_awareness.actors.sources.builtin import Surroundings
from ambient_awareness.config.tables import Alertmanager
from ambient_awareness.events import Event, Problem, ProblemCleared
from ambient_awareness.events.fields import LAST_TIME
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state.alerts.problems import MAX_PROBLEMS
from ambient_awareness.state.evidence.alertmanager import SOURCE

if TYPE_CHECKING:
    from ambient_awareness.actors.sources.alertmanager_api import Api, ListedAlert

REFILL = 300  # Seconds after its start in which Prometheus may not yet have sent it every alert.
LEEWAY = 300  # A poll ends a silence. Its own end counts only when no poll has answered so long.


class AlertmanagerSource(LiveSource):
    def __init__(self, every: float, table: Alertmanager) -> None:
        super().__init__(SOURCE, every)
        self._table = table
        self._api: Api | None = None
        self._sent: dict[str, Problem] = {}  # What its current run listed at the last poll.
        self._started = self._first_seen = 0.0  # That run, by its clock and by ours.

    def poll(self, context: Context) -> Iterator[Event]:
        from ambient_awareness.actors.sources.alertmanager_api import Api

        api = self._api = self._api or Api(self._table)
        # Taken first, so that what the webhook brings meanwhile is not missed in an older list.
        held = {a.key: a for a in context.state().alerts.of(None).values() if a.standing}
        alerts, run, now = api.alerts(), api.run(), context.now()
        ends = api.silence_ends() if any(each.status.silences for each in alerts) else {}
        if run.started != self._started:
            self._started, self._first_seen, self._sent = run.started, now, {}
        is_refilling = max(run.age, now - self._first_seen) < REFILL
        sent, listed = self._sent, {}
        for each in sorted(alerts, key=lambda each: each.began or 0):
            if problem := each.problem():
                listed[problem.key] = evolve(problem, silenced_until=_silence(each, ends, now))
        for key, alert in held.items():
            if alert.is_polled and key not in listed and (key in sent or not is_refilling):
                yield ProblemCleared(key=key, began=alert.began)
        self._sent, has_room = {}, len(held) < MAX_PROBLEMS
        # When there are more than can be tracked, the silenced ones go without.
        for key, problem in sorted(listed.items(), key=lambda pair: bool(pair[1].silenced_until)):
            old = held.get(key)
            is_lifted = old and old.silenced_until and not problem.silenced_until
            if is_lifted and is_refilling and key not in sent:
                continue  # What inhibits it may be yet to come.
            self._sent[key] = problem
            is_held = old.is_polled if old else not has_room
            if context.must_resend or not is_held or sent.get(key) != problem:
                yield problem

    def interrupt(self) -> None:
        if self._api:
            self._api.client.abort()


def _silence(alert: "ListedAlert", ends: Mapping[str, float], now: float) -> float:
    """Until when it pages nobody. An inhibition has no end that could be known."""
    if alert.status.state != "suppressed":
        return 0.0
    end = max((ends.get(id, 0) + LEEWAY for id in alert.status.silences or ()), default=0)
    return end if now < end < LAST_TIME and not alert.status.inhibitors else LAST_TIME


def sources(around: Surroundings) -> list[Source]:
    table = around.config.alertmanager
    return [AlertmanagerSource(around.config.tick_seconds, table)] if table else []
