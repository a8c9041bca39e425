"""Reports the test runs of a workspace, as their files appear or are written again."""

from pathlib import Path

from ambient_awareness.actors.sources.base import Source
from ambient_awareness.actors.sources.builtin import Surroundings
from ambient_awareness.actors.sources.tests.results import Results
from ambient_awareness.events import TestsRan
from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.masking import safe_text
from ambient_awareness.state import State


class ResultsSource(Source):
    """It polls, since results are mostly in ignored folders, which are not watched."""

    every_in_turn = 3.0
    behind_after = 2.0

    def __init__(self, name: str, every: float, path: Path) -> None:
        super().__init__(name, every)
        self._path = str(path)
        self._results = Results(self._path)
        self._has_looked = False

    def resume(self, state: State) -> None:
        known = state.sources.get(self.name)
        self._has_looked = bool(known and known.read_at)
        suites = state.tests.get(safe_text(self._path), ())
        ends = {
            each.ended or 0 for s in suites for each in s.witnesses if each.evidence == "report"
        }
        self._results = Results(self._path, ends)

    def poll(self) -> list[TestsRan]:
        return self._read(thorough=True)

    def refresh(self, periodic: bool) -> list[TestsRan]:
        return self._read(thorough=False)

    def forget(self) -> None:
        self._results = Results(self._path)

    def _read(self, thorough: bool) -> list[TestsRan]:
        runs, is_news = self._results.new(thorough), self._has_looked
        self._has_looked = True
        return [evolve(run, is_news=is_news and run.is_news) for run in runs]


def sources(around: Surroundings) -> list[Source]:
    every = around.config.tick_seconds
    return [ResultsSource(f"tests{each.suffix}", every, each.path) for each in around.workspaces]
