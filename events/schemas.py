"""Validators for the library's own types, made with `pydantic_core` alone.

Importing pydantic's schema generator and running it took a quarter of a cold start. This one
knows only the annotations that the library uses, and leaves any other type to pydantic, as it
does every class of a host's. A test holds the two to the same schemas.
"""

import dataclasses
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from pydantic_core import CoreConfig, CoreSchema, SchemaSerializer, SchemaValidator, core_schema

from ambient_awareness.events.constraints import After, Before, Limit
from ambient_awareness.events.origin import is_ours

_PLAIN = {str: "str", int: "int", float: "float", bool: "bool", Any: "any"}
_OF_RECORDS = CoreConfig(extra_fields_behavior="ignore", allow_inf_nan=False)


class Adapter:
    """Validates and dumps the values of one type, as pydantic's `TypeAdapter` does."""

    def __init__(self, hint: Any) -> None:
        try:
            schema = schema_of(hint)
        except NeedsPydantic:
            from pydantic import TypeAdapter

            theirs = TypeAdapter(hint)
            schema, validator, serializer = theirs.core_schema, theirs.validator, theirs.serializer
        else:
            validator, serializer = SchemaValidator(schema), SchemaSerializer(schema)
        self.validate_python: Callable[..., Any] = validator.validate_python
        self.dump_python: Callable[..., Any] = serializer.to_python
        self._hint, self._schema = hint, schema

    @cached_property
    def argument_names(self) -> frozenset[str]:
        """What a dataclass takes: its fields, their aliases and each `InitVar`."""
        return frozenset(_argument_names(self._schema, self._hint, is_own=False))


def _argument_names(part: object, cls: type, *, is_own: bool) -> Iterator[str]:
    if isinstance(part, dict) and is_own and part.get("type") == "dataclass-field":
        yield part["name"]
        alias = part.get("validation_alias", [])  # A name, a path, or a choice of paths.
        paths: list[Any] = [[alias]] if isinstance(alias, str) else alias
        yield from (path[0] for path in (paths if all(type(p) is list for p in paths) else [paths]))
    elif isinstance(part, dict):
        is_own = part["cls"] is cls if part.get("type") == "dataclass" else is_own
        yield from _argument_names([*part.values()], cls, is_own=is_own)
    elif isinstance(part, list):
        for each in part:
            yield from _argument_names(each, cls, is_own=is_own)


class NeedsPydantic(Exception):
    """The type is not one that `schema_of` knows."""


def schema_of(hint: Any) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is None:
        return {"type": _PLAIN[hint]} if hint in _PLAIN else _of_class(hint)
    if origin is Annotated:
        return _marked(*arguments)
    if origin is Literal:
        return core_schema.literal_schema(list(arguments))
    if origin in (Union, UnionType) and arguments[1:] == (NoneType,):
        return core_schema.nullable_schema(schema_of(arguments[0]))
    if origin is tuple and arguments[1:] == (...,):
        return core_schema.tuple_schema([schema_of(arguments[0])], variadic_item_index=0)
    if origin is tuple:
        return core_schema.tuple_schema([*map(schema_of, arguments)])
    if origin is dict:
        return core_schema.dict_schema(*map(schema_of, arguments))
    if is_ours(origin) and hasattr(origin, "__get_pydantic_core_schema__"):
        return origin.__get_pydantic_core_schema__(hint, schema_of)
    raise NeedsPydantic(hint)


def _marked(hint: Any, *marks: Any) -> Any:
    schema = schema_of(hint)
    for mark in marks:
        if isinstance(mark, Before | After | Limit):
            schema = mark.__get_pydantic_core_schema__(schema, lambda inner: inner)
        elif not isinstance(mark, str):
            raise NeedsPydantic(mark)
    return schema


@cache
def _of_class(cls: Any) -> Any:
    if not is_ours(cls):
        raise NeedsPydantic(cls)
    plain = _of_dataclass if dataclasses.is_dataclass(cls) else _of_named_tuple
    if own := getattr(cls, "__get_pydantic_core_schema__", None):
        return own(cls, lambda hint: plain(cls) if hint is cls else schema_of(hint))
    return plain(cls)


def _of_dataclass(cls: Any) -> CoreSchema:
    declared = sorted(dataclasses.fields(cls), key=lambda field: field.kw_only is True)
    is_postponed = any(isinstance(field.type, str) for field in declared)
    hints = get_type_hints(cls, include_extras=True) if is_postponed else {}
    fields = []
    for field in declared:
        schema = schema_of(hints.get(field.name, field.type))
        if field.default is not dataclasses.MISSING:
            schema = core_schema.with_default_schema(schema, default=field.default)
        elif field.default_factory is not dataclasses.MISSING:
            schema = core_schema.with_default_schema(schema, default_factory=field.default_factory)
        kw_only = None if field.kw_only else False
        fields.append(core_schema.dataclass_field(field.name, schema, kw_only=kw_only, init=True))
    checks_itself = hasattr(cls, "__post_init__")
    return core_schema.dataclass_schema(
        cls,
        core_schema.dataclass_args_schema(cls.__name__, fields, collect_init_only=checks_itself),
        [field.name for field in dataclasses.fields(cls)],
        post_init=checks_itself,
        slots=hasattr(cls, "__slots__"),
        config=_OF_RECORDS if hasattr(cls, "__pydantic_config__") else CoreConfig(),
    )


def _of_named_tuple(cls: Any) -> CoreSchema:
    # Before 2.14, pydantic has no schema of this name.
    if not (hasattr(cls, "_fields") and hasattr(core_schema, "named_tuple_schema")):
        raise NeedsPydantic(cls)
    fields = []
    for name, hint in get_type_hints(cls, include_extras=True).items():
        schema = schema_of(hint)
        if name in cls._field_defaults:
            schema = core_schema.with_default_schema(schema, default=cls._field_defaults[name])
        fields.append(core_schema.named_tuple_field(name, schema))
    return core_schema.named_tuple_schema(cls, fields)
