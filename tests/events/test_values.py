import dataclasses

import pytest

from ambient_awareness.events.values import Value


def test_a_value_behaves_as_a_frozen_dataclass():
    class Span(Value):
        start: int
        marks: tuple[int, ...] = dataclasses.field(default_factory=tuple)

        def __post_init__(self):
            if self.start < 0:
                raise ValueError("it starts too soon")

    class Named(Span, kw_only=True):
        name: str = "a"

    assert {Span(1), Span(start=1, marks=())} == {Span(1)} and Span(1) != Named(1)
    assert repr(dataclasses.replace(Named(1), name="b")) == "Named(start=1, marks=(), name='b')"
    with pytest.raises(dataclasses.FrozenInstanceError):
        Span(1).start = 2
    with pytest.raises(TypeError, match="positional"):
        Named(1, (), "b")
    with pytest.raises(ValueError, match="too soon"):
        Span(-1)
