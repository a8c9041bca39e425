"""The state and its pure fold: no I/O, no threads, no clock."""

from ambient_awareness.state.folding import fold
from ambient_awareness.state.model import State

__all__ = ["State", "fold"]
