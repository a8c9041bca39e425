"""What may follow a type in `Annotated`, for `schemas.py` and pydantic alike.

Those of pydantic and `annotated_types` do the same, but their import would slow each cold start.
"""

from collections.abc import Callable
from typing import Any

from pydantic_core import CoreSchema, core_schema

SchemaOf = Callable[[Any], CoreSchema]


class Limit:
    """Takes pydantic's names, such as `ge`, `le`, `min_length` and `pattern`."""

    def __init__(self, **limits: object) -> None:
        vars(self).update(limits)  # The test strategies read them as attributes.

    def __get_pydantic_core_schema__(self, source: Any, schema_of: SchemaOf) -> Any:
        return {**schema_of(source), **vars(self)}


class _Validating:
    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function


class Before(_Validating):
    """In `Annotated`, a function that is given the value before it is validated."""

    def __get_pydantic_core_schema__(self, source: Any, schema_of: SchemaOf) -> CoreSchema:
        return core_schema.no_info_before_validator_function(self.function, schema_of(source))


class After(_Validating):
    """In `Annotated`, a function that is given the value once it is validated."""

    def __get_pydantic_core_schema__(self, source: Any, schema_of: SchemaOf) -> CoreSchema:
        return core_schema.no_info_after_validator_function(self.function, schema_of(source))
