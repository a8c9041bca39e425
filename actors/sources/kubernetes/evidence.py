"""What `kubectl describe` and `kubectl logs --previous` would add to a finding."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from ambient_awareness.actors.sources.kubernetes.faults import Fault, exit_words, words
from ambient_awareness.actors.sources.kubernetes.survey import Finding, Survey
from ambient_awareness.actors.sources.logs.reading import ErrorReader
from ambient_awareness.events.clipping import abridged, tail
from ambient_awareness.events.masking import mask

if TYPE_CHECKING:
    from ambient_awareness.actors.sources.kubernetes.mirror import Mirror

_LOG_CHARS, _SETTINGS_CHARS = 2500, 800


class Log(NamedTuple):
    text: str = ""
    error: str = ""
    is_forbidden: bool = False


class Logs:
    """The last lines of the containers at fault, each read once for each of its runs."""

    def __init__(self) -> None:
        self._known: dict[object, Log] = {}

    def of(self, fault: Fault) -> Log:
        return self._known.get(_run(fault), Log())

    def read(self, mirror: "Mirror", faults: Iterable[Fault], *, retry: bool) -> None:
        known, self._known, wanted, runs = self._known, {}, {}, []
        for fault in faults:
            if not (fault.pod and fault.container):
                continue
            if (log := known.get(run := _run(fault))) and (log.text or not retry):
                self._known[run] = log
                continue
            namespace, _, name = fault.pod.key
            params = {"container": fault.container.name, "tailLines": "80", "limitBytes": "500000"}
            params["previous"] = str(_is_of_previous_run(fault)).lower()
            wanted[f"/api/v1/namespaces/{namespace}/pods/{name}/log"] = params
            runs.append(run)
        if wanted:
            self._known |= zip(runs, map(_log, mirror.fetch(wanted)), strict=True)


def _run(fault: Fault) -> object:
    container = fault.container
    return (
        fault.pod
        and container
        and (fault.pod.uid, container.name, container.exit and container.exit.ended)
    )


def _is_of_previous_run(fault: Fault) -> bool:
    exit = fault.container and fault.container.exit
    return bool(exit and exit.is_previous and fault.has_exited)


def _log(answer: bytes | BaseException) -> Log:
    if isinstance(answer, BaseException):
        return Log(is_forbidden=getattr(answer, "code", None) == 403)
    reader = ErrorReader("pod")
    reader.feed(answer + b"\n")
    report = reader.report(is_idle=True)
    error = ""
    if report and report.errors:
        last = report.errors[-1]
        error = abridged(mask(last.reason), 140) + f" ({last.place})" * bool(last.place)
    return Log(tail(mask(answer[-20_000:].decode(errors="replace")).strip(), _LOG_CHARS), error)


def described(finding: Finding, log: Log, survey: Survey) -> Iterator[str]:
    """It has no ages or counts of events, so that it changes only when there is news."""
    fault, subject = finding.fault, finding.subject
    if pod := fault.pod:
        yield f"Pod {pod.key.name} in {pod.key.namespace}: {pod.phase}, on {pod.node or 'no node'}"
        if pod.setback:
            yield f"{pod.setback.reason}: {pod.setback.message}"
        for each in pod.containers:
            parts = [each.image, each.waiting, each.message, f"{each.restarts} restarts"]
            parts += [f"last {exit_words(each)}"] if each.exit else []
            yield f"Container {each.name}: {', '.join(filter(None, parts))}"
    elif fault.reason:
        yield fault.reason
    events = [*survey.events_of(subject), *survey.events_of(pod)]
    yield from list(dict.fromkeys(f"Warning {words(each.warning)}" for each in events))[-5:]
    if log.text:
        yield f"Its last lines{' before the exit' * fault.has_exited}:\n{log.text}"
    if subject and subject.settings:
        shown = (f"{key}: {abridged(each.shown, 120)}" for key, each in subject.settings.items())
        yield abridged("\n".join(shown), _SETTINGS_CHARS)
