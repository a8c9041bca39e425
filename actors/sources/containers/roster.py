"""From the verdicts on each service to the one event that lists them."""

from ambient_awareness.actors.sources.containers.container import Container
from ambient_awareness.actors.sources.containers.diagnosis import diagnose
from ambient_awareness.actors.sources.containers.engine import Engine
from ambient_awareness.actors.sources.containers.troubles import STABLE, Judge, Verdict
from ambient_awareness.actors.sources.reasons import exit_words
from ambient_awareness.events import ContainersStatus
from ambient_awareness.events.evidence import MAX_TROUBLES, Trouble

Services = dict[str, list[Container]]


def recall(stored: ContainersStatus | None, services: Services, now: float) -> None:
    """A service whose problem stood before our own restart is one that we have seen running."""
    for trouble in stored.troubles if stored else ():
        if trouble.severity and (replicas := services.get(trouble.name)):
            replicas[-1].has_run = True
            was_told = trouble.state == "stopped" or trouble.reason.startswith(exit_words(137))
            replicas[-1].signalled_at = now if was_told else 0


class Roster:
    def __init__(self) -> None:
        self._verdicts: dict[str, Verdict] = {}
        self._listed: dict[str, tuple[object, Trouble]] = {}  # With what each was drawn from.

    def status(
        self,
        engine: Engine,
        judge: Judge,
        services: Services,
        wanted: list[str],
        remarks: list[str],
    ) -> ContainersStatus:
        """`wanted` are the services of the project."""
        found = {
            name: verdicts
            for name, replicas in services.items()
            if (verdicts := judge.verdicts(replicas, self._verdicts.get(name)))
        }
        self._verdicts = {name: verdicts[0] for name, verdicts in found.items()}
        # Those that are listed keep their places, so that no problem comes and goes at the limit.
        worst = sorted(found, key=lambda e: (found[e][0].rank, e not in self._listed, e))
        self._listed = {
            name: self._diagnosed(engine, name, found[name], len(services[name]))
            for name in sorted(worst[:MAX_TROUBLES], key=lambda e: (found[e][0].rank, e))
        }
        unwell = {each.container.id for verdicts in found.values() for each in verdicts}
        everyone = [each for replicas in services.values() for each in replicas]
        present = {
            each.service
            for each in everyone
            if each.is_up
            or each.id in unwell
            or (judge.is_finished_job(each) and each.finished - each.started < STABLE)
        }
        troubles = [trouble for _, trouble in self._listed.values()]
        absent = [name for name in dict.fromkeys(wanted) if name not in {*present, *found}]
        troubles += (Trouble(name=name, state="not up") for name in absent if name.strip())
        return ContainersStatus(
            troubles=tuple(troubles[:MAX_TROUBLES]),
            more=len(worst[MAX_TROUBLES:]) + len(troubles[MAX_TROUBLES:]),
            healthy=sum(each.is_up and each.id not in unwell for each in everyone),
            remarks=tuple(remarks),
        )

    def _diagnosed(
        self, engine: Engine, name: str, verdicts: list[Verdict], replicas: int
    ) -> tuple[object, Trouble]:
        """Its log is read again only when something else has changed."""
        each, state, severity = verdicts[0]
        share = f"{len(verdicts)} of {replicas} replicas" if replicas > 1 else ""
        outputs = [check["Output"] for check in each.checks[-1:]]
        basis = each.id, state, severity, each.finished, each.restarts, each.exit, outputs, share
        if (before := self._listed.get(name)) and before[0] == basis:
            return before
        return basis, diagnose(engine, name, verdicts[0], share)
