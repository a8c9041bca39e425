"""A config file as the values under each key, whatever its comments, layout and order."""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from os.path import basename
from typing import NamedTuple

from ambient_awareness.actors.sources.changes.settings import is_secret_name
from ambient_awareness.actors.sources.worktree.secret_files import env_values, is_env

Key = tuple[str, ...]
Pairs = Iterator[tuple[Key, str]]

_NOT_TEXT = re.compile(r"(?i)-?\d{1,6}(\.\d{1,6})?|true|false|yes|no|on|off|null")
_COMMENT_OR_SPAN = re.compile(
    r"(?P<comment>(?:(?<!\S)(?:#|//)|^[ \t]*[;!]| ; )[^\n]*)"
    r'|(?<![^\s=:])(?:""".*?"""|"(?:\\.|[^"\\])*"|\'[^\']*\')'
    r"|(?<!\s)\s*+-----BEGIN.*?(?:-----END|\Z)|\\\n",
    re.DOTALL | re.MULTILINE,
)
_PAIR = re.compile(r"""["']?([\w.$@/-]{1,80})["']?(?:\s*(=|:(?!//))|\s)\s*(.*)""")
_NAMING = ("name", "key", "id")  # As in `{"name": "DB_PASSWORD", "value": …}`.
_DEEPEST = 32
_BRACES, _SECTION = -1, -2  # As depths, which no line's indent ends.


class _Parent(NamedTuple):
    depth: int
    name: str
    is_whole: bool = False  # All that is below it is one value.


def fault(name: str, text: str) -> str | None:
    """Where it does not parse. The parser's own message might quote a secret."""
    try:
        if _parsed(name, text) is None and name.lower().endswith((".yaml", ".yml")):
            with suppress(ImportError):
                yaml = import_module("yaml")
                list(yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)))
    except Exception as error:
        return ["at its end", *re.findall(r"line \d+", str(error))][-1]
    return None


def pairs(name: str, text: str, *, parses: bool) -> Pairs:
    if is_env(basename(name).lower()):
        return (((key,), value) for key, value in env_values(text).items())
    tree = _parsed(name, text) if parses else None
    needs_sign = name.lower().endswith((".yaml", ".yml", ".ini", ".json", ".toml"))
    return _by_lines(text, needs_sign) if tree is None else _leaves((), tree)


def _parsed(name: str, text: str) -> object:
    if name.lower().endswith(".json"):
        return json.loads(text)
    return tomllib.loads(text) if name.lower().endswith(".toml") else None


def _leaves(key: Key, tree: object) -> Pairs:
    if isinstance(tree, dict):
        for name, each in tree.items():
            yield from _leaves((*key, name), each)
    elif isinstance(tree, list):
        for each in tree:
            names = [str(each[n]) for n in _NAMING if isinstance(each, dict) and n in each]
            yield from _leaves((*key, *names[:1]), each)
    elif isinstance(tree, str) and not _NOT_TEXT.fullmatch(tree):
        yield key, tree
    else:
        yield key, json.dumps(tree, default=str)


def _rows(text: str) -> Iterator[str]:
    """Without comments. The line ends inside one value become `\\r`, so that it is one row."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = _COMMENT_OR_SPAN.sub(lambda e: "" if e["comment"] else e[0].replace("\n", "\r"), text)
    return filter(str.strip, text.split("\n"))


def _unquoted(value: str) -> str:
    return re.sub(r"""^(["'])(.*)\1$""", r"\2", value.removesuffix(";")).replace("\r", "\n")


def _by_lines(text: str, needs_sign: bool) -> Pairs:
    """A line is a key and a value, under its section, its braces and what is less indented."""
    above: list[_Parent] = []
    for row in _rows(text):
        line, depth = row.strip().rstrip(","), len(row) - len(row.lstrip())
        if is_item := line.startswith("- "):
            line, depth = line[2:].lstrip(), depth + 1
        while above and above[-1].depth >= depth:
            above.pop()
        key = tuple(each.name for each in above[-_DEEPEST:] if each.name)
        found = _PAIR.match(line)
        is_pair = found and (found[2] or not needs_sign)
        name, sign, value = found.groups() if found and is_pair else ("", "", line)
        if line[:1] in ("}", "]") and above and above[-1].depth == _BRACES:
            above.pop()
        elif above and above[-1].is_whole:
            yield key, f"\n{line}"
        elif re.fullmatch(r"\[.+\]", row.strip()) and not depth:
            above = [_Parent(_SECTION, line.strip("[] "))]
        elif line.endswith(("{", "[")):
            above.append(_Parent(_BRACES, name if sign else line[:-1].strip()))
        elif is_item and sign and name in _NAMING:
            above.append(_Parent(depth, value.strip("\"'")))
            yield (*key, above[-1].name, name), above[-1].name
        elif line != "---":
            is_whole = is_secret_name(name or value) or bool(re.fullmatch(r"[|>][\d+-]*", value))
            if is_whole or not value:
                above.append(_Parent(depth + is_item, name, is_whole))
            if value or sign == "=":
                # A `value` before its item's `name` may be a secret. A line end hides it.
                ending = "\n" if is_item and name == "value" else ""
                yield (*key, name) if name else key, _unquoted(value) + ending
