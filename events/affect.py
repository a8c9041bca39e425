"""How the host says that it feels."""

from typing import Annotated

from annotated_types import Ge, Le

from ambient_awareness.events.base import Ownable, Sample
from ambient_awareness.events.fields import Fraction


class Affect(Sample, Ownable):
    valence: Annotated[float, Ge(-1), Le(1)] | None = None
    arousal: Fraction | None = None
    confidence: Fraction | None = None
    openness: Fraction | None = None
    pain: Fraction | None = None
    pleasure: Fraction | None = None
    intensity: Fraction | None = None
    sensation: str | None = None
