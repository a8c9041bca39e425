"""The source: it turns a survey into a roster, and edits into changes."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ambient_awareness.actors.sources.base import Context, LiveSource, Reason
from ambient_awareness.actors.sources.changes.settings import changes
from ambient_awareness.actors.sources.changes.values import differences
from ambient_awareness.actors.sources.kubernetes.digests import (
    KINDS,
    KINDS_FOR_CHANGES,
    ConfigMap,
    Digest,
    Key,
)
from ambient_awareness.actors.sources.kubernetes.evidence import Logs, described
from ambient_awareness.actors.sources.kubernetes.faults import SHORT, STATES, STUCK, Clock
from ambient_awareness.actors.sources.kubernetes.survey import Finding, Survey, Verdict
from ambient_awareness.actors.sources.reasons import rank
from ambient_awareness.actors.sources.waking import Waker
from ambient_awareness.config.tables import Kubernetes
from ambient_awareness.events import Change, Event, Trouble, WorkloadsStatus
from ambient_awareness.events.evidence import MAX_TROUBLES
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state import State
from ambient_awareness.state.durations import HOUR

if TYPE_CHECKING:
    from ambient_awareness.actors.sources.kubernetes.mirror import Feed, Mirror


class _Entry(NamedTuple):
    """One for the roster: what was found now, or what stands from before."""

    name: str
    began: float
    found: Finding | Trouble

    @property
    def order(self) -> tuple[int, int, float, str]:
        state = self.found.state if isinstance(self.found, Trouble) else self.found.fault.state
        place = STATES.index(state) if state in STATES else 0
        return rank(self.found.severity), place, self.began, self.name


class KubernetesSource(LiveSource):
    def __init__(self, every: float, table: Kubernetes, tells_changes: bool) -> None:
        super().__init__("kubernetes", every)
        self._table, self._tells_changes = table, tells_changes
        self._has_several = len(set(table.namespaces)) > 1 or "*" in table.namespaces
        self._mirror: Mirror | None = None
        self._sent: WorkloadsStatus | None = None
        self._must_send, self._waker = True, Waker(self.name)
        self._logs, self._waits = Logs(), dict[Key, float]()

    def poll(self, context: Context) -> Iterator[Event]:
        from ambient_awareness.actors.sources.kubernetes.mirror import Mirror

        self._waker.wake = context.wake
        kinds = KINDS + KINDS_FOR_CHANGES * self._tells_changes
        mirror = self._mirror = self._mirror or Mirror(self._table, kinds, context.wake)
        self._must_send |= context.must_resend  # Remembered, as this poll may fail.
        feeds = mirror.read()
        if self._tells_changes:
            if self._sent is None:
                yield from self._earlier_rollouts(feeds, context)
            while mirror.edits:
                yield from self._edit(*mirror.edits.popleft(), context.now())
        roster = self._roster(mirror, feeds, context)
        is_brief = context.reason is Reason.WOKEN  # Evidence alone can wait for the next tick.
        if self._must_send or _gist(roster, is_brief) != _gist(self._sent, is_brief):
            self._sent, self._must_send = roster, False
            yield roster

    def interrupt(self) -> None:
        self._waker.stop()
        if self._mirror:
            self._mirror.stop()

    def close(self) -> None:
        if self._mirror:
            self._mirror.stop(wait=2)

    def _name(self, key: Key) -> str:
        """As kubectl takes it, but a deployment needs no kind, nor an only namespace its name."""
        kind = f"{key.kind}/" * (key.kind != "deployment")
        return f"{key.namespace}/" * self._has_several + kind + key.name

    def _origin(self, name: str) -> tuple[str, str]:
        """The namespace, and the kind of object, from which a trouble of that name is known."""
        parts = name.split("/")
        namespace = parts.pop(0) if self._has_several else self._table.namespaces[0]
        kind = parts[0].replace("cronjob", "job") if len(parts) > 1 else "deployment"
        return namespace, kind if any(each.name == kind for each in KINDS) else "pod"

    def _roster(
        self, mirror: "Mirror", feeds: Sequence["Feed"], context: Context
    ) -> WorkloadsStatus:
        forbidden = {(each.namespace, each.kind.name) for each in feeds if each.is_forbidden}

        def may_read(namespace: str, kind: str) -> bool:
            return forbidden.isdisjoint([(namespace, kind), ("*", kind)])

        clock = Clock(context.now())
        objects = (each for feed in feeds for each in feed.objects.values())
        survey = Survey(objects, may_read, clock, self._waits)
        verdicts = {self._name(key): verdict for key, verdict in survey.verdicts()}
        self._waits = survey.waits
        self._waker.wake_in(min(max(clock.next_look - clock.now, 1), HOUR))
        entries = list(self._entries(verdicts, may_read, context.state()))
        worst = sorted(entries, key=lambda each: each.order)[:MAX_TROUBLES]
        faults = [each.found.fault for each in worst if isinstance(each.found, Finding)]
        self._logs.read(mirror, faults, retry=context.reason is not Reason.WOKEN)
        remarks = list(_remarks(feeds))
        if any(self._logs.of(each).is_forbidden for each in faults):
            remarks.append("may not read pods/log")
        return WorkloadsStatus(
            troubles=tuple(self._trouble(each, survey) for each in worst),
            more=len(entries) - len(worst),
            healthy=sum(each == "healthy" for each in verdicts.values()),
            starting=sum(each in ("starting", "rolling") for each in verdicts.values()),
            remarks=tuple(remarks),
        )

    def _entries(
        self, verdicts: dict[str, Verdict], may_read: Callable[[str, str], bool], state: State
    ) -> Iterator[_Entry]:
        """A trouble stands, as unknown, if we may no longer read it or its cure is not proven."""
        before = {each.name: each for each in self._listed(state)}
        for name, each in before.items():
            rests_on_pods = name in verdicts and each.state not in (SHORT, STUCK)
            is_found = isinstance(verdicts.get(name), Finding)
            is_hidden = not (is_found or rests_on_pods or may_read(*self._origin(name)))
            if is_hidden or (each.severity and verdicts.get(name) == "starting"):
                verdicts[name] = "unknown"
        for name, verdict in verdicts.items():
            old = before.get(name)
            if isinstance(verdict, Finding):
                is_early = verdict.fault.is_early and not (old and old.severity)
                found = verdict._replace(severity=None) if is_early else verdict
                yield _Entry(name, (old and old.began) or verdict.fault.since, found)
            elif old and verdict == "unknown":
                yield _Entry(name, old.began or 0, old)

    def _listed(self, state: State) -> Sequence[Trouble]:
        """What was last reported, if need be before a restart."""
        if self._sent or not state.workloads:
            return self._sent.troubles if self._sent else ()
        alerts = ((e, state.alerts.get(f"workload:{e.name}")) for e in state.workloads.troubles)
        return [evolve(each, evidence=(alert and alert.evidence) or "") for each, alert in alerts]

    def _trouble(self, entry: _Entry, survey: Survey) -> Trouble:
        name, began, found = entry
        if isinstance(found, Trouble):
            return found
        fault, log = found.fault, self._logs.of(found.fault)
        restarts = fault.container.restarts if fault.container else 0
        # The log's error says more than an exit code, and less than any other reason.
        is_bare = fault.reason.startswith("exit")
        error = log.error * fault.has_exited
        parts = [error, fault.reason] if is_bare else [fault.reason, error]
        parts += [f"{restarts} restart{'s' * (restarts > 1)}" * bool(restarts), found.tally]
        return Trouble(
            name=name,
            state=fault.state,
            reason=", ".join(filter(None, parts)),
            severity=found.severity,
            began=began,
            evidence="\n".join(described(found, log, survey)),
        )

    def _edit(self, old: Digest, new: Digest | None, at: float) -> Iterator[Change]:
        name = self._name(old.key)
        if old.key.kind in ("job", "replicaset"):
            return
        if new is None:
            yield Change(at=at, what=f"{name} deleted")
            return
        before, after = dict(old.settings), dict(new.settings)
        if isinstance(old, ConfigMap) and isinstance(new, ConfigMap):
            for file in sorted(old.files.keys() & new.files.keys()):
                if before.pop(file) != after.pop(file):
                    found = differences(f"{name} {file}", old.files[file], new.files[file], file)
                    yield from (evolve(each, at=at) for each in found)
        yield from changes(name, before, after, at)

    def _earlier_rollouts(self, feeds: Sequence["Feed"], context: Context) -> Iterator[Change]:
        """A deployment's two newest replica sets differ by its last rollout."""
        sets = defaultdict[Key, list[Digest]](list)
        for feed in feeds:
            for each in feed.objects.values() if feed.kind.name == "replicaset" else ():
                sets[each.owner].append(each)
        known = {(each.what, each.old, each.new) for each in context.state().changes}
        for owner, own in sets.items():
            *older, new = sorted(own, key=lambda each: each.created)
            if older and new.created > context.now() - HOUR:
                found = changes(self._name(owner), older[-1].settings, new.settings, new.created)
                for change in found:
                    if (change.what, change.old, change.new) not in known:
                        yield change


def _gist(roster: WorkloadsStatus | None, is_brief: bool) -> WorkloadsStatus | None:
    if roster and is_brief:
        return evolve(roster, troubles=tuple(evolve(each, evidence="") for each in roster.troubles))
    return roster


def _remarks(feeds: Sequence["Feed"]) -> Iterator[str]:
    by_namespace = defaultdict[str, list["Feed"]](list)
    for feed in feeds:
        by_namespace[feed.namespace].append(feed)
    places = defaultdict[str, list[str]](list)
    for namespace, own in by_namespace.items():
        if forbidden := [each.kind.plural for each in own if each.is_forbidden]:
            what = "anything" if len(forbidden) == len(own) else ", ".join(dict.fromkeys(forbidden))
            places[f"may not read {what}"].append(namespace)
        if odd := sum(len(each.odd) for each in own):
            places[f"{odd} not understood"].append(namespace)
        elif not forbidden and not any(each.objects for each in own):  # Its name may be misspelt.
            places["nothing found"].append(namespace)
    return (f"{what} in {', '.join(where)}" for what, where in places.items())
