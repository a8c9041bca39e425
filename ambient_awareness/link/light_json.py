"""The standard library's JSON, without its package: that imports `re`, which is half of a hook."""

from __future__ import annotations

import _json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn


class _Defaults:
    """Those of `json.JSONDecoder`."""

    strict = True
    object_hook = object_pairs_hook = None
    parse_int, parse_float, parse_constant = int, float, float


def loads(data: bytes | bytearray) -> Any:
    try:
        text = data.decode().strip(" \t\r\n")
        value, end = _json.make_scanner(_Defaults)(text, 0)  # type: ignore[arg-type]
        if end == len(text):
            return value
    except (ValueError, StopIteration, SystemError):
        pass
    import json  # It knows the other encodings, and says what is wrong.

    return json.loads(data)


def _refuse(value: object) -> NoReturn:
    raise TypeError(f"a {type(value).__name__} is not JSON")


def dumps(value: object, *, sort_keys: bool = False) -> str:
    """ASCII, as `json.dumps` writes it."""
    quote = _json.encode_basestring_ascii
    encode = _json.make_encoder({}, _refuse, quote, None, ": ", ", ", sort_keys, False, True)
    return "".join(encode(value, 0))
