"""Each agent has a PATH and a virtual environment of its own, so each gets its own `Run:` line."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from ambient_awareness.actors.sources.project.reader import Reading, read_project
from ambient_awareness.api.awareness import Awareness
from ambient_awareness.conversation import reading as context
from ambient_awareness.conversation.briefing import Briefing
from ambient_awareness.conversation.reader import user_name
from ambient_awareness.events.entry import Entry
from ambient_awareness.events.frozen import EMPTY, FrozenDict, evolve
from ambient_awareness.events.workspace import ProjectStatus
from ambient_awareness.state import State

PATIENCE = 0.5  # Seconds to wait for what has just happened to be seen.


class _Project:
    """One folder in one environment. It is read again when something that was read has changed."""

    def __init__(self, path: str, environ: frozenset[tuple[str, str]]) -> None:
        self._path, self._environ = path, dict(environ)
        self._last: Reading | None = None

    def status(self) -> ProjectStatus:
        if (last := self._last) is None or last.disk.changed():
            last = read_project(Path(self._path), self._environ)
            last = self._last = last._replace(status=Entry().read(last.status))  # type: ignore[arg-type]
        return last.status


class _Environment:
    def __init__(self, environ: frozenset[tuple[str, str]]) -> None:
        self._project = lru_cache(maxsize=16)(lambda path: _Project(path, environ))
        self._last: FrozenDict[str, ProjectStatus] = EMPTY

    def projects(self, paths: Iterable[str]) -> FrozenDict[str, ProjectStatus]:
        """The very same object while they are unchanged, so that the page keeps its line."""
        found = {}
        for path in paths:
            with suppress(Exception):
                found[path] = self._project(path).status()
        if list(found.items()) != list((last := self._last).items()):
            last = self._last = FrozenDict(found)
        return last


_environment = lru_cache(maxsize=16)(_Environment)


def with_environment(state: State, environ: Mapping[str, str]) -> State:
    """A project that cannot be read loses its line, which would be about another environment."""
    projects = _environment(frozenset(environ.items())).projects(state.projects)
    return evolve(state, projects=projects)


def briefing_for(
    aware: Awareness, environ: Mapping[str, str], user: str, profile: str | None
) -> Briefing:
    engine = aware.engine
    engine.catch_up(PATIENCE)
    view = engine.reader.read(user_name(user), engine.now(), profile=profile).view
    page = view.page.of(with_environment(view.state, environ))
    return Briefing(context.Reading(page.view(view.audience, view.cursor), engine.now()))
