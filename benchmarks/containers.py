"""What 500 real, running containers cost when they are quiet, and how soon a fault is shown."""

import os
import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from ambient_awareness import Awareness
from ambient_awareness.renderers.tokens import count_tokens
from benchmarks.measuring import Row, timed
from tests.rigs.engine import PROGRAMS, Engine, service

_CONTAINERS = 500
_FAILING = 60
_WINDOW = 60  # Two ticks.


def run(scratch: Path) -> Iterator[Row]:
    if not all(map(shutil.which, PROGRAMS)) or os.geteuid():
        print(f"containers: skipped, as it needs root and {', '.join(PROGRAMS)}", file=sys.stderr)
        return
    script = "trap 'echo ERROR payment refused' USR1; echo ready; while :; do serve; done"
    with Engine() as engine:
        ids = [engine.run(f"c{n}", script, *service(f"service{n}")) for n in range(_CONTAINERS)]
        config = {"sources": ["containers"], "containers": {"host": engine.host}}
        with Awareness(config=config) as aware:

            def wait_for(text: str) -> None:
                deadline = time.monotonic() + 120
                while text not in (briefing := aware.briefing(profile="ops").text):
                    assert time.monotonic() < deadline, briefing
                    time.sleep(0.02)

            wait_for(f"{_CONTAINERS} healthy")
            time.sleep(6)  # Those that have just started are looked at more often.
            before = time.process_time()
            time.sleep(_WINDOW)
            cpu = time.process_time() - before
            engine.podman("kill", "--signal=USR1", ids[-1])
            delay = timed(lambda: wait_for("payment refused"))
            engine.podman("kill", *ids[:_FAILING])
            wait_for(f"{_CONTAINERS - _FAILING} healthy")
            time.sleep(7)  # Until each is a problem.
            ceiling = aware.state.settings.max_tokens
            tokens = count_tokens(aware.briefing(profile="ops").text)
    yield Row(f"CPU a minute, {_CONTAINERS} quiet containers", cpu, "one core", _WINDOW, 0.02)
    yield Row("from an error in one's log to the briefing", delay, "a second", 1, 1)
    yield Row(f"`ops` with {_FAILING} of them down", tokens, "the ceiling", ceiling, 1, "tokens")
