"""A key that was meant to be `user`. Ignoring it would show a private thing to everyone."""

import logging
from collections.abc import Container, Mapping
from functools import lru_cache
from typing import Any

_SLIPS = ("user", "usr", "uesr", "usre", "suer", "uer", "useer", "usser", "userr", "uuser")
_SPELLINGS = {slip + end for slip in _SLIPS for end in ("", "id")}


@lru_cache(maxsize=1024)
def _means_user(key: object) -> bool:
    if not (isinstance(key, str) and len(key) < 16):
        return False
    if means := "".join(filter(str.isalnum, key)).lower() in _SPELLINGS:
        logging.getLogger("ambient_awareness").warning("the key %r is read as 'user'", key)
    return means


def with_user_respelt(
    fields: Mapping[str, Any], known: Container[str] = (), *, takes_user_id: bool = True
) -> Mapping[str, Any]:
    """Where no user is named, such a key names them, unless it is a `known` one."""
    if fields.get("user") is None and not (takes_user_id and fields.get("user_id") is not None):
        for key, value in fields.items():
            if value is not None and key not in known and _means_user(key):
                return {**fields, "user": value}
    return fields


@lru_cache(maxsize=1024)
def warn_of_shared(kind: str) -> None:
    """Once for each kind that was given a user and has none."""
    message = "events of the kind %r take no 'user', so all users share them"
    logging.getLogger("ambient_awareness").warning(message, kind)
