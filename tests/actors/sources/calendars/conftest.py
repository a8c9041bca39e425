from contextlib import ExitStack

import pytest

from ambient_awareness import Awareness
from ambient_awareness.testing import ManualClock
from tests.actors.sources.calendars.feeds import MONDAY


@pytest.fixture
def file(tmp_path):
    return tmp_path / "plans.ics"


@pytest.fixture
def start(file):
    """Starts a loop, by default on `file` as the calendar of Dana, who is in Malta."""
    with ExitStack() as stack:

        def start(text=None, *, calendars=None, config=(), at=MONDAY, clock=None, **options):
            if text is not None:
                file.write_bytes(text if isinstance(text, bytes) else text.encode())
            calendars = calendars or {"therapy": {"path": str(file), "user": "dana"}}
            usual = {"sources": ["calendars"], "calendars": calendars, "timezone": "Europe/Malta"}
            aware = Awareness(
                config=usual | dict(config), clock=clock or ManualClock(at), **options
            )
            stack.callback(aware.stop)
            return aware.start(timeout=60)

        yield start
