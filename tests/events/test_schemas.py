"""The library's own schemas are those that pydantic would make."""

from datetime import date
from typing import get_args

import pytest
from pydantic import TypeAdapter, model_validator
from pydantic_core import core_schema

from ambient_awareness import Config
from ambient_awareness.events import Event, InvalidEvent
from ambient_awareness.events.codec import builtin_kinds
from ambient_awareness.events.fields import Name
from ambient_awareness.events.schemas import schema_of
from ambient_awareness.state.snapshot import MAPPINGS, TYPES

HINTS = {
    **builtin_kinds(),
    "config": Config,
    **{f"state.{n}": get_args(t)[1] if n in MAPPINGS else t for n, t in TYPES.items()},
}
SAID_BY_DEFAULT = {
    "frozen": False,
    "computed_fields": [],
    "collect_init_only": False,
    "default_factory_takes_data": False,
}


def plain(schema, known):
    """With references written out, and without what changes no validation."""
    if isinstance(schema, list):
        return [plain(each, known) for each in schema]
    if not isinstance(schema, dict):
        return getattr(schema, "__code__", schema)
    if schema.get("type") == "definitions":
        return plain(schema["schema"], {each["ref"]: each for each in schema["definitions"]})
    if schema.get("type") == "definition-ref":
        return plain(known[schema["schema_ref"]], known)
    return {
        key: plain(value, known)
        for key, value in schema.items()
        if key not in ("ref", "metadata", "title") and (key, value) not in SAID_BY_DEFAULT.items()
    }


@pytest.mark.skipif(
    not hasattr(core_schema, "named_tuple_schema"),
    reason="an older pydantic is left to make the schema of each named tuple",
)
@pytest.mark.parametrize("name", HINTS)
def test_each_of_our_types_has_the_schema_that_pydantic_gives_it(name):
    hint = HINTS[name]
    assert plain(schema_of(hint), {}) == plain(TypeAdapter(hint).core_schema, {})


def test_a_hosts_event_may_mix_our_types_with_any_that_pydantic_knows():
    class Delivery(Event):
        parcel: Name
        due: date

    assert Delivery(parcel="a", due="2026-03-05").due == date(2026, 3, 5)
    with pytest.raises(InvalidEvent, match="'parcel' must not be empty"):
        Delivery(parcel=" ", due="2026-03-05")


def test_a_hosts_event_with_a_validator_of_pydantics_still_takes_no_text_as_a_number():
    class Weighed(Event):
        grams: int

        @model_validator(mode="after")
        def check(self):
            return self

    with pytest.raises(InvalidEvent, match="'grams' must be a valid integer"):
        Weighed(grams="34")
