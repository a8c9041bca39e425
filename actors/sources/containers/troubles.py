"""Which services are in trouble. A deploy, a restart by hand or a finished job is none."""

from collections.abc import Collection
from itertools import pairwise
from typing import NamedTuple

from ambient_awareness.actors.sources.containers.container import Container
from ambient_awareness.actors.sources.reasons import rank
from ambient_awareness.events.fields import Severity
from ambient_awareness.state.durations import DAY, HOUR

GRACE = 5  # Seconds that a service may be down, and must be up again before its problem ends.
STABLE = 60  # The least that ends a crash loop, and the most that a new container may wait.
_OVERLAP = 120  # The most between a successor's start and the end of the one that it replaces.
_SIGNALLED = (0, 130, 137, 143)


class Verdict(NamedTuple):
    container: Container
    state: str
    severity: Severity | None = None

    @property
    def rank(self) -> int:
        return rank(self.severity)


class Judge:
    """For one moment. `everyone` are all the containers that we know."""

    def __init__(self, everyone: Collection[Container], now: float, is_podman: bool) -> None:
        self._running = [each for each in everyone if each.is_up]
        self._projects = {each.project for each in everyone if each.status != "removed"}
        self._now, self._is_podman = now, is_podman
        # Those that are to be looked at again in a moment.
        self.unsettled = {each.id for each in everyone if now - each.changed_at < GRACE}

    def verdicts(self, replicas: list[Container], before: Verdict | None) -> list[Verdict]:
        """Of the replicas that are not well, the worst first."""
        found = [verdict for each in replicas if (verdict := self._verdict(each, before))]
        found.sort(key=lambda each: (each.rank, -each.container.created))
        unwell = {each.container.id for each in found}
        if any(each.is_up and each.id not in unwell for each in replicas):
            found = [each._replace(severity=each.severity and "warning") for each in found]
        if before and before.severity and not (found and found[0].severity):
            newest = max(replicas, key=lambda each: each.changed_at)
            if self._is_fresh(newest) or (newest.is_up and newest.health == "starting"):
                return [before]  # A new start is no recovery yet.
        return found

    def _is_fresh(self, each: Container, seconds: float = GRACE) -> bool:
        if is_fresh := self._now - each.changed_at < seconds:
            self.unsettled.add(each.id)
        return is_fresh

    def _verdict(self, each: Container, before: Verdict | None) -> Verdict | None:
        is_down = each.status not in ("running", "restarting", "paused")
        if each.crashes and (not is_down or self._is_fresh(each)):
            # A slow loop must stay up for longer than it ever did, or its problem would flap.
            calm = max([STABLE, *(2 * (b - a) for a, b in pairwise(each.crashes))])
            if len(each.crashes) > 1 and (not each.is_up or self._now - each.changed_at < calm):
                return Verdict(each, "restarting", "critical")
        if each.status == "paused":
            return Verdict(each, "paused", "warning" if each.is_service else None)
        if is_down:
            return None if self._is_replaced(each) else self._down(each, before)
        if each.health == "unhealthy" and each.is_up:
            return Verdict(each, "unhealthy", "warning")
        if each.crashes and self._now - each.crashes[-1] < STABLE:
            return Verdict(each, "restarted", "warning" if each.is_oom else None)
        if self._now - each.oom_at < STABLE:
            return Verdict(each, "short of memory", "warning")
        return Verdict(each, "starting") if each.health == "starting" or not each.is_up else None

    def _down(self, each: Container, before: Verdict | None) -> Verdict | None:
        age, stood = self._now - each.changed_at, bool(before and before.severity)
        worst: Severity = "critical" if each.is_service else "warning"
        is_ours_to_tell = age < HOUR or (each.is_service and (each.has_run or stood))
        if each.error and each.status != "removed":
            is_recent = is_ours_to_tell or self._now - each.created < HOUR
            return Verdict(each, "unable to start", worst) if is_recent else None
        if not each.started:  # It may be waiting for another to become healthy.
            is_waiting = self._is_fresh(each, STABLE)
            if not each.is_service or not (is_ours_to_tell or stood):
                return None
            is_awaited = stood or not is_waiting
            return Verdict(each, "not started", "warning" if is_awaited else None)
        if self.is_finished_job(each):
            return None
        if each.status == "removed":
            if each.project and each.project not in self._projects:
                return None  # `compose down`
            return Verdict(each, "removed", None if self._is_fresh(each) else "warning")
        is_killed = each.exit == 137 and (each.is_oom or each.memory_limit)
        has_crashed = not each.signalled_at and (is_killed or each.exit not in _SIGNALLED)
        state = "down" if has_crashed or each.exit == 137 else "stopped"
        if has_crashed and is_ours_to_tell and each.policy == "no":
            return Verdict(each, state, worst)
        if (each.is_service and (each.has_run or stood)) or (has_crashed and is_ours_to_tell):
            return Verdict(each, state, None if self._is_fresh(each) else worst)
        return Verdict(each, state) if age < (DAY if each.is_service else HOUR) else None

    def is_finished_job(self, each: Container) -> bool:
        if each.exit != 0 or each.policy in ("always", "unless-stopped"):
            return False
        if not each.is_service:
            return True
        # A server that is told to stop exits with 0 too, and Podman often has no event for that.
        is_lasting = each.is_inherited or each.finished - each.started > STABLE
        may_be_stopped = self._is_podman and each.has_run and is_lasting
        return not (each.signalled_at or each.has_ports or may_be_stopped)

    def _is_replaced(self, old: Container) -> bool:
        """By a later replica, or by another version that started as this one stopped."""
        for new in self._running:
            is_sibling = old.service and (new.project, new.service) == (old.project, old.service)
            if is_sibling and new.created > max(old.created, old.finished):
                return True
            is_version = new.created > old.created and new.image_id != old.image_id
            is_alike = is_sibling or (not old.service and new.repository == old.repository)
            if is_version and is_alike and abs(new.started - old.finished) < _OVERLAP:
                return True
        return False
