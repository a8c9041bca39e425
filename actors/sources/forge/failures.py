"""Why checks failed, and how they fare on the base. What cannot be read is left out."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from typing import TypeVar
from urllib.parse import quote

from ambient_awareness.actors.sources.forge import shapes
from ambient_awareness.actors.sources.forge.api import Api, ForgeError, RateLimited
from ambient_awareness.actors.sources.forge.checks import Outcome, read_outcomes
from ambient_awareness.actors.sources.forge.logs import SAYS_NOTHING, first_error
from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.masking import safe_text
from ambient_awareness.events.workspace import BaseResult, FailedCheck

T = TypeVar("T")

_MOST = 3
_PATIENCE = 5.0  # Seconds, after which a round begins on no further check.


def explain(
    api: Api,
    repository: str,
    base: str,
    outcomes: list[Outcome],
    earlier: Iterable[FailedCheck],
) -> tuple[FailedCheck, ...]:
    """Those that were explained `earlier` keep their place, and are not asked about again."""
    if not api.has_token:  # Of 60 requests an hour, none can be spared.
        return ()
    failed = {each.name: each.of for each in outcomes if each.ending == "failed" and each.of}
    known = {e.name: e for e in earlier if e.name in failed and e.id == failed[e.name].id}
    chosen = [*known, *sorted(failed.keys() - known, key=lambda name: (failed[name].id, name))]
    on_base = cache(lambda: _tried(lambda: _base_results(api, repository, base)) or {})
    found, deadline = [], time.monotonic() + _PATIENCE
    with suppress(RateLimited):  # The rest wait for a later round.
        for name in chosen[:_MOST]:
            if name in known:
                found.append(known[name])
            elif time.monotonic() < deadline:
                check = _explained(api, f"/repos/{repository}", name, failed[name])
                found.append(evolve(check, base=on_base().get(name)))
    return tuple(found)


def _tried(read: Callable[[], T]) -> T | None:
    try:
        return read()
    except RateLimited:
        raise
    except ForgeError:
        return None


def _explained(api: Api, root: str, name: str, of: shapes.CheckRun | shapes.Status) -> FailedCheck:
    step = error = None
    if isinstance(of, shapes.Status):
        error = of.description
    else:
        if of.app and of.app.is_actions:
            step, error = _step_and_error(api, f"{root}/actions/jobs/{of.id}", of.id)
        if of.output.annotations_count:
            path = f"{root}/check-runs/{of.id}/annotations"
            notes = _tried(lambda: api.first(path, shapes.Annotation))
            error = _annotated(error, notes or [])
        error = error or of.output.title
    step, error = step and safe_text(step, 100), error and safe_text(error, 300)
    return FailedCheck(id=of.id, name=name, step=step, error=error)


def _step_and_error(api: Api, path: str, id: int) -> tuple[str | None, str | None]:
    job = _tried(lambda: api.one(path, shapes.Job))
    # A job has the id of its check run, though GitHub does not promise it.
    steps = job.steps if job and job.check_run_url.endswith(f"/{id}") else ()
    if not (step := next((each for each in steps if each.conclusion == "failure"), None)):
        return None, None
    log = step.started_at and _tried(lambda: api.log(f"{path}/logs"))
    return step.name, first_error(log, step.started_at) if log and step.started_at else None


def _annotated(error: str | None, notes: list[shapes.Annotation]) -> str | None:
    """An annotation gives the log's error its place, or stands in for it. It may be any step's."""
    for note in notes:
        message = " ".join((note.message or "").strip().partition("\n")[0].split())
        is_error = note.annotation_level == "failure" and not SAYS_NOTHING.search(message)
        if is_error and message and message in (error or message):
            error = error or message
            has_place = note.path != ".github" and note.path not in error  # The runner's have none.
            return f"{note.path}:{note.start_line}: {error}" if has_place else error
    return error


def _base_results(api: Api, repository: str, branch: str) -> dict[str, BaseResult]:
    # A pull request's own `base.sha` stays behind when the branch moves.
    tip = api.one(f"/repos/{repository}/commits/heads/{quote(branch)}/status", shapes.Commit).sha
    outcomes, gap = read_outcomes(api, repository, tip)
    endings: dict[str, set[str]] = {}
    for each in outcomes:
        endings.setdefault(each.name, set()).add(each.ending)
    return {
        name: BaseResult(branch=safe_text(branch, 100), commit=tip, fails="failed" in each)
        for name, each in endings.items()
        if not gap and ("failed" in each or each - {"skipped"} == {"passed"})
    }
