"""What an operation is given, and how it fails."""

from collections.abc import Collection, Iterable
from typing import Annotated, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from ambient_awareness.conversation.reader import user_name
from ambient_awareness.events.base import describe, did_you_mean
from ambient_awareness.events.masking import safe_text
from ambient_awareness.renderers.profiles import PROFILES


class Unavailable(Exception):
    """The arguments are good, but the loop could not do it. It may have done a part."""


class Arguments(BaseModel):
    model_config = ConfigDict(strict=True, defer_build=True)


A = TypeVar("A", bound=Arguments)


def checked(model: type[A], fields: object) -> A:
    """Raises a `ValueError` that names the field, and never repeats its value."""
    if not isinstance(fields, dict):
        raise ValueError("the body must be a JSON object")
    if "user" in model.model_fields:
        refuse_unknown(fields, model.model_fields, "field")
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise ValueError(describe(error.errors()[0])) from None


def refuse_unknown(given: Iterable[str], known: Collection[str], what: str) -> None:
    """It may have been meant to name the user."""
    for name in given:
        if name not in known:
            hint = did_you_mean(name[:60], known)
            raise ValueError(f"there is no {what} {safe_text(name, 60)!r}{hint}")


def _user(name: str) -> str:
    if not name.strip():
        raise ValueError("must not be empty")
    return user_name(name)


def _profile(name: str) -> str:
    if name not in PROFILES:
        raise ValueError(f"must be one of: {', '.join(PROFILES)}")
    return name


User = Annotated[str, AfterValidator(_user)]
ProfileName = Annotated[str, AfterValidator(_profile)]
