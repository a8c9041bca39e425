"""Reading and replaying scenario files. The bundled ones are the `*.jsonl` in this folder."""

from ambient_awareness.scenarios.json_lines import ScenarioError
from ambient_awareness.scenarios.replaying import Difference, Replay, replay
from ambient_awareness.scenarios.timeline import Change

__all__ = ["Change", "Difference", "Replay", "ScenarioError", "replay"]
