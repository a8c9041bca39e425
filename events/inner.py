"""What the host says that it is thinking."""

from ambient_awareness.events.base import Ownable, Sample
from ambient_awareness.events.fields import Count


class InnerLife(Sample, Ownable):
    thinking: str | None = None
    focus: str | None = None
    mood: str | None = None
    background: Count | None = None
