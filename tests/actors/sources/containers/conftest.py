import time

import pytest

from ambient_awareness.testing import ManualClock


@pytest.fixture
def clock():
    """It begins at the engine's time."""
    return ManualClock(time.time())


@pytest.fixture
def watch(make, engine, clock, until, line):
    pytest.importorskip("docker")

    class Watch:
        def __init__(self, workspace=None, project=None, table=None, **arguments):
            table = {"host": engine.host, "project": project} if table is None else table
            config = {"sources": ["containers", "changes"], "containers": table, "changes": {}}
            self.aware = make(workspace, config=config, **arguments).start()

        def line(self, label="Containers"):
            return line(self.aware.briefing(profile="ops").text, label) or ""

        def shows(self, text, label="Containers"):
            try:
                return until(lambda: text in (found := self.line(label)) and found)
            except AssertionError:
                pytest.fail(f"no {text!r} in:\n{self.aware.briefing(profile='ops').text}")

        def after(self, seconds):
            """The problems, once that time has passed and the engine has been listed."""
            clock.advance(seconds)
            self.aware.tick()
            return self.problems

        @property
        def problems(self):
            alerts = self.aware.state.alerts.values()
            return {each.key: each.severity for each in alerts if each.standing}

        def evidence(self, name):
            return self.aware.state.alerts[f"container:{name}"].evidence

        @property
        def changes(self):
            return [(each.what, each.old, each.new) for each in self.aware.state.changes]

    return Watch
