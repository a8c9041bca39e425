"""How the host says that it feels."""

from typing import Annotated

from pydantic import Field

from ambient_awareness.events.base import Ownable, Sample
from ambient_awareness.events.fields import Fraction


class Affect(Sample, Ownable):
    valence: Annotated[float, Field(ge=-1, le=1)] | None = None
    arousal: Fraction | None = None
    confidence: Fraction | None = None
    openness: Fraction | None = None
    pain: Fraction | None = None
    pleasure: Fraction | None = None
    intensity: Fraction | None = None
    sensation: str | None = None
