"""Which workloads, services and claims are well, which are not, and of which it is not known."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from ambient_awareness.actors.sources.kubernetes import faults
from ambient_awareness.actors.sources.kubernetes.digests import (
    NODE_IS_COMING,
    Claim,
    Digest,
    Event,
    Key,
    Pod,
    Service,
    Workload,
    label_words,
)
from ambient_awareness.actors.sources.kubernetes.faults import Clock, Fault, words
from ambient_awareness.events.fields import Severity


class Finding(NamedTuple):
    fault: Fault
    severity: Severity | None
    subject: Digest | None
    tally: str = ""  # Such as "0/3 ready".


# What is unknown keeps the trouble that it had, and what is starting keeps its problem.
# One that is rolling has pods that start too, but it serves and lacks none.
Verdict = Finding | Literal["healthy", "starting", "rolling", "unknown", "not counted"]


class Survey:
    """`waits` are those of the survey before: since when each object has lacked pods."""

    def __init__(
        self,
        objects: Iterable[Digest],
        may_read: Callable[[str, str], bool],
        clock: Clock,
        waits: Mapping[Key, float],
    ) -> None:
        self._may_read, self._clock, self._waits_before = may_read, clock, waits
        self.waits: dict[Key, float] = {}
        self._objects: dict[Key, Digest] = {}
        self._pods = defaultdict[Key, list[Pod]](list)
        self._jobs = defaultdict[Key, list[Workload]](list)
        self._events = defaultdict[str, list[Event]](list)
        self._labelled = defaultdict[tuple[str, tuple[str, str]], list[Pod | Workload]](list)
        self._used_claims: set[tuple[str, str]] = set()
        self._awaiting_nodes: set[str] = set()  # The uids of pods.
        for each in objects:
            if isinstance(each, Event) and each.warning.reason in NODE_IS_COMING:
                self._awaiting_nodes.add(each.about)
            elif isinstance(each, Event):
                self._events[each.about].append(each)
            elif isinstance(each, Pod):
                if not each.is_leaving and each.phase != "Succeeded":
                    self._pods[each.owner].append(each)
                    self._used_claims.update((each.key.namespace, name) for name in each.claims)
                    self._index(each)
            elif isinstance(each, Workload) and each.key.kind == "job":
                self._jobs[each.owner if each.owner.kind == "cronjob" else each.key].append(each)
            elif each.key.kind not in ("configmap", "replicaset"):
                self._objects[each.key] = each
                if isinstance(each, Workload):
                    self._index(each)

    def _index(self, each: Pod | Workload) -> None:
        for label in each.labels:
            self._labelled[each.key.namespace, label].append(each)

    def events_of(self, subject: Digest | None) -> list[Event]:
        """The latest is last."""
        events = self._events.get(subject.uid, ()) if subject else ()
        return sorted(events, key=lambda each: (each.last, each.key))

    def verdicts(self) -> Iterator[tuple[Key, Verdict]]:
        pods = dict(self._pods)
        for key, jobs in self._jobs.items():
            yield key, self._of_jobs(key, jobs, {job.key: pods.pop(job.key, []) for job in jobs})
        for key, each in self._objects.items():
            if isinstance(each, Workload):
                yield key, self._of_workload(key, each, pods.pop(key, []))
            elif isinstance(each, Service):
                yield key, self._of_service(each)
            elif isinstance(each, Claim):
                yield key, self._of_claim(each)
        for key, own in pods.items():
            if key.kind == "pod" and own[0].phase == "Failed":
                yield key, Finding(_ending(own[0]), "warning", None)
            else:
                yield key, self._of_workload(key, None, own)

    def _has_waited(self, key: Key, seconds: float) -> bool:
        self.waits[key] = since = self._waits_before.get(key, self._clock.now)
        return self._clock.is_past(since + seconds)

    def _of_pods(self, pods: list[Pod]) -> tuple[Fault | None, int]:
        """The most telling fault, and how many pods serve."""
        found, unready, serving = [], [], 0
        for pod in pods:
            is_plain = not (pod.containers or pod.setback)
            fault = None if is_plain else faults.hard_fault(pod, self.events_of(pod), self._clock)
            found += [fault] if fault else []
            if pod.is_ready or (pod.is_finite and pod.phase == "Running"):
                serving += not (fault and fault.state == faults.CRASH_LOOPING)
            elif not fault and pod.phase != "Failed":
                unready.append(pod)
        found += filter(None, (self._of_unready(pod, is_down=not serving) for pod in unready))
        return min(found, key=_rank, default=None), serving

    def _of_unready(self, pod: Pod, *, is_down: bool) -> Fault | None:
        claims = (self._objects.get(Key(pod.key.namespace, "pvc", name)) for name in pod.claims)
        unbound = [each for each in claims if isinstance(each, Claim) and each.phase != "Bound"]
        for claim in unbound:
            if self.events_of(claim) and isinstance(found := self._of_unbound(claim), Finding):
                reason = f"pvc/{claim.key.name}: {found.fault.reason}"
                return found.fault._replace(reason=reason, pod=pod)
        if not pod.setback:
            return faults.slow_fault(pod, self.events_of(pod), self._clock, is_down=is_down)
        if unbound and "unbound immediate" in pod.setback.message:  # Its volume is being made.
            is_due = self._clock.is_past(pod.since + faults.PATIENCE_S)
            return Fault(faults.PENDING, words(pod.setback), pod.since, pod) if is_due else None
        awaits_node = pod.uid in self._awaiting_nodes
        return faults.unplaced_fault(pod, pod.setback, self._clock, awaits_node=awaits_node)

    def _of_workload(self, key: Key, workload: Workload | None, pods: list[Pod]) -> Verdict:
        fault, ready = self._of_pods(pods)
        present = sum(each.phase != "Failed" for each in pods)
        wanted = workload.wanted if workload else present
        if workload and not self._may_read(key.namespace, "pod"):
            present = ready = workload.ready
        is_short = present < wanted
        if workload and (fault is None or fault.is_early or fault.state == faults.EVICTED):
            both = fault, self._of_controller(workload, pods, is_short)
            fault = min(filter(None, both), key=_rank, default=None)
        if fault is None:
            if not wanted:
                return "not counted"
            if ready and not is_short:
                return "healthy" if ready >= present else "rolling"
            return "starting" if self._may_read(key.namespace, "pod") else "unknown"
        severity: Severity | None = "warning"
        if fault.state == faults.EVICTED and ready >= wanted:
            severity = None
        elif wanted > ready == 0 and not any(each.is_finite for each in pods):
            severity = "critical"
        is_stuck = workload and workload.failure and fault.state != faults.STUCK
        tally = f"{ready}/{wanted} ready"
        if 0 < wanted <= ready and fault.state not in (
            faults.RESTARTING,
            faults.STUCK,
            faults.EVICTED,
        ):
            tally = (
                f"a new pod fails while {ready} old {'ones serve' if ready > 1 else 'one serves'}"
            )
        return Finding(fault, severity, workload, "rollout stuck, " * bool(is_stuck) + tally)

    def _of_controller(self, workload: Workload, pods: list[Pod], is_short: bool) -> Fault | None:
        newest = max((each.created for each in pods), default=0)  # A refusal before it is over.
        told = (
            e.warning for e in reversed(self.events_of(workload)) if is_short and e.last >= newest
        )
        refusal = workload.refusal or next((e for e in told if e.reason == "FailedCreate"), None)
        if refusal:
            wait = faults.wait_for(refusal) if pods else faults.SETTLING_S
            is_early = not (self._has_waited(workload.key, wait) or workload.failure)
            # It begins with the name of the pod, which is another at each attempt.
            message = refusal.message.split(" is forbidden: ")[-1]
            reason = words(refusal._replace(message=message))
            return Fault(faults.SHORT, reason, refusal.since, is_early=is_early)
        if workload.failure:
            return Fault(faults.STUCK, workload.failure.reason, workload.failure.since)
        if is_short and self._has_waited(workload.key, faults.PATIENCE_S):
            return Fault(faults.SHORT, "", self.waits[workload.key])
        return None

    def _of_jobs(self, key: Key, jobs: list[Workload], pods: Mapping[Key, list[Pod]]) -> Verdict:
        """A cron job's failure stands until a later run has succeeded."""
        for job in sorted(jobs, key=lambda each: (each.created, each.key), reverse=True):
            if job.has_succeeded:
                break
            own = pods[job.key]
            if job.failure:
                ended = [each for each in own if each.phase == "Failed"]
                last = _ending(max(ended, key=lambda each: each.since)) if ended else None
                fault = last or Fault(faults.FAILED, "", job.failure.since)
                return Finding(fault, "warning", job, job.failure.reason)
            found = self._of_pods([each for each in own if each.phase != "Failed"])[0]
            if not self._may_read(key.namespace, "pod"):
                return "unknown"
            is_refused = not own and self.events_of(job)
            if found := found or (self._of_controller(job, own, True) if is_refused else None):
                return Finding(found, "warning", job)
        return "not counted"

    def _of_service(self, service: Service) -> Verdict:
        key, selector = service.key, service.selector
        if not selector:
            return "not counted"
        if not self._may_read(key.namespace, "pod"):
            return "unknown"
        fewest = min((self._labelled.get((key.namespace, each), []) for each in selector), key=len)
        chosen = [each for each in fewest if selector <= each.labels]
        if pods := [each for each in chosen if isinstance(each, Pod) and each.phase != "Failed"]:
            names = service.port_names
            if not names or any(name in pod.port_names for pod in pods for name in names):
                return "not counted"  # If none of them is ready, their workload says why.
            reason = f"no pod has a port named {names[0]}"
        elif workloads := [each for each in chosen if isinstance(each, Workload)]:
            if any(each.wanted for each in workloads):
                return "not counted"
            reason = f"{min(each.key.name for each in workloads)} is scaled to 0"
        else:
            reason = f"selector {label_words(selector)} matches no pod"
        if not self._has_waited(key, faults.SETTLING_S):
            return "unknown"
        return Finding(Fault(faults.UNREACHABLE, reason, self.waits[key]), "warning", service)

    def _of_claim(self, claim: Claim) -> Verdict:
        is_used = (claim.key.namespace, claim.key.name) in self._used_claims
        if claim.phase == "Lost":
            fault = Fault(faults.FAILED, "its volume is lost", self._clock.now)
            return Finding(fault, "warning", claim)
        if claim.phase == "Bound" or is_used:
            return "not counted"
        return self._of_unbound(claim)

    def _of_unbound(self, claim: Claim) -> Verdict:
        if events := self.events_of(claim):
            since = min(each.warning.since for each in events)
            reason, wait = words(events[-1].warning), faults.wait_for(events[-1].warning)
        elif claim.awaits_pod:
            return "not counted" if self._may_read(claim.key.namespace, "event") else "unknown"
        else:
            since, reason, wait = claim.created, "no volume is bound", faults.PATIENCE_S
        is_early = not self._clock.is_past(since + wait)
        if is_early and not events:
            return "unknown"
        return Finding(Fault(faults.PENDING, reason, since, is_early=is_early), "warning", claim)


def _rank(fault: Fault) -> tuple[bool, int, bool, Key]:
    key = fault.pod.key if fault.pod else Key("", "", "")
    return fault.is_early, faults.STATES.index(fault.state), not fault.reason, key


def _ending(pod: Pod) -> Fault:
    """Why a pod has failed."""
    container = next((each for each in pod.containers if each.exit and each.exit.code), None)
    exit = faults.exit_words(container) if container else ""
    return Fault(
        faults.FAILED, words(pod.setback) if pod.setback else exit, pod.since, pod, container
    )
