import enum
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Literal, NamedTuple

import pytest
from annotated_types import Gt, Interval, Len
from hypothesis import Phase, find, given, settings
from pydantic import Field

from ambient_awareness import events
from ambient_awareness.events.codec import builtin_kinds
from ambient_awareness.events.fields import Name, Percent
from ambient_awareness.testing import Simulation, any_event, event_sequences


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


class Point(NamedTuple):
    x: float
    y: float


@dataclass(frozen=True)
class Box:
    label: str
    weight: Annotated[float, Gt(0)]


class Parcel(events.Event):
    name: str
    colour: Colour
    size: Literal["small", "large"]
    floor: Annotated[int, Interval(gt=-400, lt=-300)]
    code: Annotated[str, Field(pattern=r"^[A-Z]{3}\d{4}$")]
    tag: Annotated[str, Len(8, 10)]
    route: Annotated[tuple[Point, ...], Len(1, 2)]
    boxes: list[Box]
    shares: dict[str, Percent]
    flags: frozenset[bool]
    due: datetime | None
    extra: Any = None
    dozens: int = Field(default=12, ge=12, multiple_of=12)


class Span(events.Event):
    low: int
    high: "int"
    user: Name | None = None

    def __post_init__(self):
        if self.low > self.high:
            raise ValueError("low is above high")


def sample(strategy, count=30):
    drawn = []
    settings(max_examples=count)(given(strategy)(lambda each: drawn.append(each)))()
    return drawn


def many(*classes, count=30, **options):
    lists = sample(event_sequences(*classes, min_size=20, **options), count)
    return [event for each in lists for event in each]


@pytest.mark.slow
@settings(max_examples=50)
@given(any_event(Parcel, Span, only=True))
def test_a_hosts_classes_are_drawn_from_their_annotations(event):
    assert type(event) in (Parcel, Span)
    assert events.decode(events.encode(event), [Parcel, Span]) == event


@pytest.mark.slow
@pytest.mark.parametrize("classes", [(Parcel, Span), ([Parcel, Span],)])
def test_classes_come_one_by_one_or_as_a_list_beside_the_built_in_kinds(classes):
    assert {Parcel, Span} < {type(event) for event in many(*classes, count=5)}


@pytest.mark.slow
def test_by_default_every_event_can_be_emitted_and_none_is_the_librarys_own():
    simulation, drawn = Simulation(), many(count=120)
    for event in drawn:
        simulation.emit(event)
    kinds = {event.kind for event in drawn}
    assert {"goal", "problem", "heartbeat", "user_message"} <= kinds
    assert not kinds & {"tick", "turn_committed", "git_status", "source_polled"}


@pytest.mark.slow
def test_the_librarys_own_kinds_come_on_request():
    drawn = {event.kind for event in many(library=True, count=120)}
    assert drawn == builtin_kinds().keys() - {"ambient.user_read", "ambient.user_put_away"}


@pytest.mark.slow
def test_names_and_users_mostly_collide():
    goals = many(events.Goal, only=True, count=15)
    assert sum(goal.name in ("db", "api", "build") for goal in goals) > len(goals) / 2
    assert {None, "default", "ana", "ben"} < {goal.user for goal in goals}


@pytest.mark.slow
@pytest.mark.parametrize("nasty", ["\n", "</awareness>", "\u202e", "long long"])
def test_text_is_nasty(nasty):
    quick = settings(phases=[Phase.generate], max_examples=1000)
    find(any_event(events.Note, only=True), lambda note: nasty in note.text, settings=quick)


@settings(max_examples=20)
@given(event_sequences(start="2030-01-01T00:00:00Z", min_size=2, max_size=5))
def test_a_sequence_keeps_its_size_and_runs_forward_from_its_start(sequence):
    times = [datetime.fromisoformat("2030-01-01T00:00:00Z").timestamp()]
    times += [event.at for event in sequence]
    assert 2 <= len(sequence) <= 5
    assert times == sorted(times)


def test_what_is_no_event_class_is_refused_at_once():
    with pytest.raises(TypeError, match="'goal' is not a subclass"):
        any_event("goal")
    with pytest.raises(ValueError, match="at least one event class"):
        any_event(only=True)
