"""Reports the test runs of a workspace, as their files appear or are written again."""

import time
from pathlib import Path

from ambient_awareness.actors.sources.base import Context, LiveSource, Reason, Source
from ambient_awareness.actors.sources.builtin import Surroundings
from ambient_awareness.actors.sources.tests.results import Results
from ambient_awareness.actors.sources.tests.rewrites import Rewrites
from ambient_awareness.events import TestsRan
from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.masking import safe_text
from ambient_awareness.state import State
from ambient_awareness.state.workspace.workspaces import Workspace, workspace_at


class ResultsSource(LiveSource):
    """It polls, since results are mostly in ignored folders, which are not watched."""

    every_in_turn = 3.0
    behind_after = 2.0

    def __init__(self, name: str, every: float, path: Path) -> None:
        super().__init__(name, every)
        self._path = str(path)
        self._results = Results(self._path)
        self._looked: float | None = None
        self._latest: list[tuple[TestsRan, Rewrites]] = []
        self._known_until = 0.0  # The runs that ended by then were seen before a restart.

    def _resume(self, state: State) -> None:
        known = state.sources.get(self.name)
        self._looked = known.read_at if known else None
        self._known_until = self._looked or 0
        suites = state.tests.get(safe_text(self._path), ())
        ends = {
            each.ended or 0 for s in suites for each in s.witnesses if each.evidence == "report"
        }
        self._results = Results(self._path, ends, (n for s in suites for n in s.names))

    def poll(self, context: Context) -> list[TestsRan]:
        if context.is_first:
            self._resume(context.state())
        if context.must_resend:
            self._results = Results(self._path)
        now, thorough = time.time(), context.reason is Reason.FORCED
        runs, looked, self._looked = self._results.new(thorough), self._looked, now
        workspace = workspace_at(context.state(), safe_text(self._path))
        undone = self._undone(workspace)
        if runs:
            self._latest = []
        return undone + [self._judged(run, looked, workspace) for run in runs]

    def _judged(self, run: TestsRan, looked: float | None, workspace: Workspace) -> TestsRan:
        run = evolve(run, is_news=bool(looked))
        if not looked or (ended := run.ended or 0) <= self._known_until:
            return run
        rewrites = Rewrites(self._path, workspace, max(ended, looked))
        if not rewrites.is_any_put_back:
            self._latest.append((run, rewrites))
        return evolve(run, is_of_other_files=rewrites.is_any_put_back)

    def _undone(self, workspace: Workspace) -> list[TestsRan]:
        """The latest runs whose files have been put back since they were reported."""
        for _, rewrites in self._latest:
            rewrites.look_again(workspace)
        undone = [run for run, rewrites in self._latest if rewrites.is_any_put_back]
        self._latest = [each for each in self._latest if not each[1].is_any_put_back]
        return [evolve(run, is_of_other_files=True) for run in undone]


def sources(around: Surroundings) -> list[Source]:
    every = around.config.tick_seconds
    return [ResultsSource(f"tests{each.suffix}", every, each.path) for each in around.workspaces]
