"""Replay against parsing the same lines, its memory, and a long quiet spell."""

import json
import random
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from ambient_awareness.scenarios import replay
from benchmarks.measuring import Row, timed

_LINES = 1_000_000
_PEAK = """
import sys
from ambient_awareness.scenarios import replay
replay(sys.argv[1]).briefing()
print(next(row for row in open("/proc/self/status") if row.startswith("VmHWM")).split()[1])
"""


def mixed_event(chance: random.Random) -> dict[str, object]:
    """A busy host: mostly samples, a fifth news, and a few turns and problems."""
    number, level = chance.randrange(20), round(chance.random(), 2)
    weighted: list[tuple[int, dict[str, object]]] = [
        (20, {"kind": "system_load", "cpu": level * 80, "ram": 40.5, "disks": {"/": 41.0}}),
        (12, {"kind": "gpu_load", "index": number % 4, "util": level * 100, "vram_used_gb": 14.2}),
        (10, {"kind": "affect", "valence": level, "arousal": 0.5, "sensation": "calm"}),
        (10, {"kind": "agent_activity", "agent": f"agent{number}", "activity": "writing"}),
        (8, {"kind": "scheduler", "iteration": chance.randrange(10**6), "active": number}),
        (8, {"kind": "service_health", "name": f"service{number}", "status": "healthy"}),
        (8, {"kind": "heartbeat", "user": f"user{number}", "device_class": "phone"}),
        (10, {"kind": "goal", "name": f"Goal {number}", "progress": level}),
        (9, {"kind": "note", "text": f"export {chance.randrange(10**6)} has finished"}),
        (3, {"kind": "user_message", "user": f"user{number}", "text": "How is the build?"}),
        (1, {"kind": "problem", "key": f"check{number}", "text": "the check is failing"}),
        (1, {"kind": "problem_cleared", "key": f"check{number}"}),
    ]
    return chance.choices([each for _, each in weighted], [weight for weight, _ in weighted])[0]


def write_mixed(path: Path, lines: int) -> Path:
    chance = random.Random(1)
    with path.open("w") as file:
        for number in range(lines):
            print(json.dumps({"at": number / 10} | mixed_event(chance)), file=file)
    return path


def _peak_mib(path: Path) -> float:
    return int(subprocess.check_output([sys.executable, "-c", _PEAK, path])) / 1024


def run(scratch: Path) -> Iterator[Row]:
    long, short = (
        write_mixed(scratch / "long", _LINES),
        write_mixed(scratch / "short", _LINES // 10),
    )

    def parse() -> None:
        with long.open() as file:
            for line in file:
                json.loads(line)

    before, ours, after = timed(parse), timed(lambda: replay(long).briefing()), timed(parse)
    yield Row(
        "replay of 1,000,000 mixed lines", ours, "json.loads on each", (before + after) / 2, 10.6
    )
    if sys.platform == "linux":
        yield Row(
            "its peak memory", _peak_mib(long), "at 100,000 lines", _peak_mib(short), 1.05, "MiB"
        )
    quiet = scratch / "quiet"
    quiet.write_text('{"kind": "problem", "key": "k", "text": "t"}\n{"at": "30d"}\n')
    yield Row(
        "a quiet month with an open alert", timed(lambda: replay(quiet)), "the million lines", ours
    )
