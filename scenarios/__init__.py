"""Reading and replaying scenario files. The bundled ones are the `*.jsonl` in this folder."""

from ambient_awareness.scenarios.reading import ScenarioError
from ambient_awareness.scenarios.replaying import Difference, Replay, replay
from ambient_awareness.scenarios.timeline import Change

__all__ = ["Change", "Difference", "Replay", "ScenarioError", "replay"]
