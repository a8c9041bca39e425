"""A host's event may take arguments that are not the names of its fields."""

from dataclasses import InitVar, dataclass

import pytest
from pydantic import AliasChoices, AliasPath, Field

from ambient_awareness.events import Event


@dataclass(frozen=True)
class Address:
    town: str


class Ordered(Event):
    number: int = Field(0, alias="orderId")
    shop: str = Field("", validation_alias=AliasChoices("shopName", "seller"))
    first: str = Field("", validation_alias=AliasPath("items", 0))
    address: Address | None = None
    cents: int = 0
    euros: InitVar[int] = 0

    def __post_init__(self, euros):
        object.__setattr__(self, "cents", self.cents + 100 * euros)


def test_an_alias_or_an_init_var_is_used():
    event = Ordered(orderId=3, seller="Ada", items=["tea"], euros=2)
    assert (event.number, event.shop, event.first, event.cents) == (3, "Ada", "tea", 200)


def test_a_field_of_a_nested_class_is_refused():
    with pytest.raises(ValueError, match="ordered: there is no field 'town'"):
        Ordered(town="Mdina")
