"""Reading and replaying scenario files. The bundled ones are the `*.jsonl` in this folder."""

from ambient_awareness.scenarios.json_lines import ScenarioError
from ambient_awareness.scenarios.replaying import Difference, Replay, replay
from ambient_awareness.scenarios.timeline import Change
from ambient_awareness.scenarios.turns import RecordedTurn, recorded_turns

__all__ = [
    "Change",
    "Difference",
    "RecordedTurn",
    "Replay",
    "ScenarioError",
    "recorded_turns",
    "replay",
]
