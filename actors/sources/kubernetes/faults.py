"""What is wrong with one pod. A hard reason is a problem at once, any other once it has lasted."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from ambient_awareness.actors.sources import reasons
from ambient_awareness.actors.sources.kubernetes.digests import Condition, Container, Event, Pod

SETTLING_S = 10  # Objects that belong together are not created at the same instant.
SCHEDULING_S = 15  # An autoscaler has answered by then.
GRACE_S = 60
PATIENCE_S = 300  # For what a slow start, or a node that is being added, would explain.
RECENT_S = 600  # The kubelet too forgets a crash after this.

# In the order in which they are listed.
STATES = (
    CRASH_LOOPING := "crash-looping",
    RESTARTING := "restarting",
    NOT_STARTING := "not starting",
    PENDING := "pending",
    NOT_READY := "not ready",
    SHORT := "short of pods",
    STUCK := "stuck in a rollout",
    UNREACHABLE := "unreachable",
    FAILED := "failed",
    EVICTED := "evicted",
)
_ON_ITS_WAY = ("", "ContainerCreating", "PodInitializing", "CrashLoopBackOff")
_NO_IMAGE = ("ErrImagePull", "ImagePullBackOff")
_HOPELESS = re.compile(r'exceeded quota|forbidden|" not found')  # Waiting cannot help.


class Fault(NamedTuple):
    state: str
    reason: str
    since: float
    pod: Pod | None = None
    container: Container | None = None  # Whose log may say more.
    is_early: bool = False  # It is shown, but may yet pass, so it starts no problem.

    @property
    def has_exited(self) -> bool:
        return bool(self.container) and self.state in (CRASH_LOOPING, RESTARTING, FAILED)


class Clock:
    """The time of one survey. `next_look` is when the first of its answers would change."""

    def __init__(self, now: float) -> None:
        self.now, self.next_look = now, math.inf

    def is_past(self, moment: float) -> bool:
        if moment > self.now:
            self.next_look = min(self.next_look, moment)
        return moment <= self.now


def words(condition: Condition) -> str:
    reason, message, _ = condition
    if reason == "Unschedulable":  # The scheduler goes on to say why it could not make room either.
        message = message.partition(". ")[0]
    return ": ".join(filter(None, [reason, message.rstrip(".")]))


def wait_for(warning: Condition) -> int:
    """How long it may last before it is a problem."""
    return SETTLING_S if _HOPELESS.search(warning.message) else GRACE_S


def exit_words(container: Container) -> str:
    if container.exit is None:
        return container.waiting
    code, reason, message = container.exit[:3]
    if reason == "OOMKilled":
        limit = container.memory_limit
        text = f"OOMKilled (memory limit {limit})" if limit else "OOMKilled (no memory limit)"
    else:
        text = reasons.exit_words(code, message[-160:])
    return f"init container {container.name}: " * container.is_init + text


def hard_fault(pod: Pod, events: Sequence[Event], clock: Clock) -> Fault | None:
    if pod.phase == "Failed":
        if pod.setback and not clock.is_past(pod.since + RECENT_S):
            return Fault(EVICTED, pod.setback.message, pod.since, pod)
        return None
    for each in pod.containers:
        if each.waiting not in _ON_ITS_WAY:
            return Fault(NOT_STARTING, _waiting_words(each, events), pod.since, pod)
        if state := _crash_state(pod, each, clock):
            reason, exit = exit_words(each), each.exit
            probes = [e for e in events if e.warning.message.startswith(("Liveness", "Startup"))]
            if probes and exit and exit.reason != "OOMKilled" and probes[-1].last >= exit.began:
                reason = f"{probes[-1].warning.message}, {reason}"
            return Fault(state, reason, pod.since, pod, each)
    return None


def _waiting_words(container: Container, events: Sequence[Event]) -> str:
    init = f"init container {container.name}: " * container.is_init
    if container.waiting not in _NO_IMAGE:
        return init + words(Condition(container.waiting, container.message, 0))
    # The two reasons take turns. The registry's answer ends a long chain of wrappers.
    told = [*(each.warning.message for each in events), container.message]
    failures = (each for each in told if each.startswith("Failed to pull"))
    message = next(failures, container.message)
    answer = f" ({message.rpartition(': ')[2]})" * (": " in message)
    return f"{init}ImagePullBackOff {container.image}{answer}"


def _crash_state(pod: Pod, container: Container, clock: Clock) -> str | None:
    if container.waiting == "CrashLoopBackOff":
        return CRASH_LOOPING
    if (exit := container.exit) is None:
        return None
    if exit.code == 0 and not exit.is_previous and (container.is_init or pod.is_finite):
        return None
    lasted = exit.ended - exit.began
    # It is over only once the container has clearly outlived its last run.
    proof = min(max(GRACE_S, 2 * lasted), RECENT_S)
    if container.running_since and clock.is_past(container.running_since + proof):
        return None
    if container.restarts > 1 and lasted < RECENT_S:
        return CRASH_LOOPING
    return RESTARTING if exit.reason == "OOMKilled" else None


def unplaced_fault(
    pod: Pod, setback: Condition, clock: Clock, *, awaits_node: bool
) -> Fault | None:
    if setback.reason == "SchedulingGated":  # It is queued on purpose.
        return None
    is_due = clock.is_past(pod.since + (PATIENCE_S if awaits_node else SCHEDULING_S))
    return Fault(PENDING, words(setback), pod.since, pod, is_early=not is_due)


def slow_fault(pod: Pod, events: Sequence[Event], clock: Clock, *, is_down: bool) -> Fault | None:
    """Of a pod that is not ready. `is_down`: no other pod of its workload is, either."""
    running = next((each for each in pod.containers if each.running_since), None)
    warnings = [each.warning for each in events if each.last >= pod.since - GRACE_S]
    warnings = [each for each in warnings if each.reason != "FailedScheduling"]
    wait, is_bad = PATIENCE_S, False  # Not bad: a sound start looks the same.
    if warnings and (last := warnings[-1]).reason == "Unhealthy":
        reason, is_bad = (
            last.message,
            bool(running and pod.since > running.running_since + SETTLING_S),
        )
        if is_bad or (is_down and not last.message.startswith("Startup")):
            wait = GRACE_S
    elif warnings:
        # Once a container runs, what kept it from starting is over.
        reason, is_bad = words(last), not running and last.reason.startswith("Failed")
        wait = wait_for(last) if is_bad else GRACE_S
    elif running and running.is_init:
        reason = f"init container {running.name} has not finished"
    else:
        reason = next((each.waiting for each in pod.containers if each.waiting), "")
    is_due = clock.is_past(pod.since + wait)
    state = PENDING if pod.phase == "Pending" else NOT_READY
    return Fault(state, reason, pod.since, pod, running, not is_due) if is_due or is_bad else None
