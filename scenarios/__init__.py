"""Reading and replaying scenario files. The bundled ones are the `*.jsonl` in this folder."""

from ambient_awareness.scenarios.reading import ScenarioError
from ambient_awareness.scenarios.replaying import Replay, replay

__all__ = ["Replay", "ScenarioError", "replay"]
