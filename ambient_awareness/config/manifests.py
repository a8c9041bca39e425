"""Parsing files that came with a clone. Each function raises `ValueError` for one past a limit.

A limit on size is not enough: these parsers take far more time or memory over some small texts.
"""

import re
from typing import Any

_MAX_KEY_PARTS = 32
_MAX_ENTRIES = 10_000
_MAX_JSON_VALUES = 500_000

# One that is not closed matches too, so that no text is scanned twice.
_STRING_OR_COMMENT = re.compile(
    r'"""(?:[^\\"]++|\\.|"(?!""))*+"{0,5}'
    r"|'''(?:[^']++|'(?!''))*+'{0,5}"
    r'|"(?:[^\\"\n]++|\\.)*+"?'
    r"|'[^'\n]*+'?"
    r"|#[^\n]*+",
    re.DOTALL,
)


class TooComplex(ValueError):
    """Its message repeats nothing of the text."""


def parse_toml(text: str) -> dict[str, Any]:
    import tomllib

    bare = _STRING_OR_COMMENT.sub("", text)
    if any(each.count(".") >= _MAX_KEY_PARTS for each in re.split(r"[\n=,]", bare)):
        raise TooComplex(f"a key has over {_MAX_KEY_PARTS} parts")
    if sum(map(bare.count, ".=[{")) > _MAX_ENTRIES:
        raise TooComplex(f"over {_MAX_ENTRIES:,} keys, tables and arrays")
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise TooComplex("nested too deeply") from None


def parse_json(text: str) -> Any:
    import orjson

    if sum(map(text.count, ",[{")) > _MAX_JSON_VALUES:
        raise TooComplex(f"over {_MAX_JSON_VALUES:,} values")
    return orjson.loads(text)


def parse_ini(text: str) -> dict[str, Any]:
    import configparser

    if text.count("\n") > _MAX_ENTRIES:
        raise TooComplex(f"over {_MAX_ENTRIES:,} lines")
    # A section of defaults would be copied into every other, so none has that role.
    parser = configparser.ConfigParser(interpolation=None, strict=False, default_section="\n")
    try:
        # Its pattern for a key is quadratic in a run of spaces.
        parser.read_string(re.sub(r"(?<=\S)[^\S\n]{2,}", " ", text))
    except (configparser.Error, AttributeError):  # The latter, for more lines after an empty key.
        raise ValueError("not valid INI") from None
    return {name: dict(parser[name]) for name in parser.sections()}
