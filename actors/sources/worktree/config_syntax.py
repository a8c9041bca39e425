"""Git's settings, as a file or the environment spells them.

dulwich's parser loses lines after some backslashes.
"""

import os
import re
import shlex
from codecs import BOM_UTF8
from collections.abc import Iterator

from ambient_awareness.actors.sources.worktree.errors import NeedsGit

Setting = tuple[bytes, bytes]
# Of a file, and of its keys together, each of which repeats its section's name.
MOST_BYTES = 2 << 20

_TOKEN = re.compile(
    rb"""
    [ \t\r\n]+ | [#;].*
    | \[ (?!\]) (?P<section>[a-zA-Z0-9.-]*) (?: [ \t\r]+ "(?P<sub>(?:[^"\\\n]|\\.)*+)" )? \]
    | (?P<name>[a-zA-Z][a-zA-Z0-9-]*) [ \t]*
      (?: = (?P<value>(?:[^"\\#;\n] | \\[\s\S] | "(?:[^"\\\n]|\\[\s\S])*+")*+) (?=[#;\n]|\Z)
      | (?=\n) )
    """,
    re.VERBOSE,
)
_PIECE = re.compile(rb'\\[\s\S]|"|[ \t\r]+|[^\\" \t\r]+')
_ESCAPES = {b"\n": b"", b"n": b"\n", b"t": b"\t", b"b": b"\b", b"\\": b"\\", b'"': b'"'}


def parse_config(text: bytes) -> Iterator[Setting]:
    """In the file's order. Raises `ValueError`, which quotes nothing, where git would refuse it."""
    if len(text) > MOST_BYTES:
        raise ValueError("too large")
    text = text.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n") + b"\n"
    prefix, at, room = b"", 0, MOST_BYTES
    while at < len(text):
        if not (token := _TOKEN.match(text, at)):
            raise ValueError("bad syntax")
        at = token.end()
        if token["section"] is not None:
            prefix = token["section"].lower() + b"."
            if token["sub"] is not None:
                prefix += re.sub(rb"\\(.)", rb"\1", token["sub"]) + b"."
        elif token["name"]:
            key, value = prefix + token["name"].lower(), token["value"]
            if (room := room - len(key)) < 0:
                raise ValueError("too large")
            yield key, b"true" if value is None else _unquoted(value)


def _unquoted(raw: bytes) -> bytes:
    value, spaces, is_quoted = bytearray(), b"", False
    for piece in _PIECE.findall(raw):
        if not is_quoted and not piece.strip(b" \t\r"):
            spaces = piece if value else b""  # They count only between other things.
            continue
        value += spaces
        spaces = b""
        if piece == b'"':
            is_quoted = not is_quoted
        elif not piece.startswith(b"\\"):
            value += piece
        elif piece[1:] in _ESCAPES:
            value += _ESCAPES[piece[1:]]
        else:
            raise ValueError("bad escape")
    return bytes(value).partition(b"\0")[0]


def settings_in_environment() -> list[Setting]:
    """`GIT_CONFIG_COUNT` with its keys and values, and then what `git -c` hands to a program."""
    try:
        return [(_key(key), os.fsencode(value)) for key, value in _pairs()]
    except (KeyError, ValueError):
        raise NeedsGit("the GIT_CONFIG_ variables cannot be parsed") from None


def _pairs() -> Iterator[tuple[str, str]]:
    for number in range(int(os.environ.get("GIT_CONFIG_COUNT") or 0)):
        yield os.environ[f"GIT_CONFIG_KEY_{number}"], os.environ[f"GIT_CONFIG_VALUE_{number}"]
    # `'key'=` has no value, which means true, while `'key'=''` has an empty one.
    words = f"{os.environ.get('GIT_CONFIG_PARAMETERS', '')} ".replace("'= ", "' ")
    for word in shlex.split(words):
        key, equals, value = word.partition("=")
        yield key, value if equals else "true"


def _key(key: str) -> bytes:
    section, *middle, name = os.fsencode(key).split(b".")
    return b".".join((section.lower(), *middle, name.lower()))
