"""A key that was meant to be `user`. Ignoring it would show a private thing to everyone."""

from collections.abc import Container, Mapping
from functools import lru_cache
from typing import Any

from ambient_awareness.events.log import log

_SLIPS = ("user", "usr", "uesr", "usre", "suer", "uer", "useer", "usser", "userr", "uuser")
_SPELLINGS = {slip + end for slip in _SLIPS for end in ("", "id")}


@lru_cache(maxsize=1024)
def _means_user(key: object) -> bool:
    if not (isinstance(key, str) and len(key) < 16):
        return False
    if means := "".join(filter(str.isalnum, key)).lower() in _SPELLINGS:
        log.warning("the key %r is read as 'user'", key)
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
