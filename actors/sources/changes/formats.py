"""A config file as the values under each key, whatever its comments, layout and order."""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from os.path import basename

from ambient_awareness.actors.sources.worktree.secret_files import env_values, is_env
from ambient_awareness.events.masking.names import Says, said_by

Key = tuple[str, ...]
Pairs = Iterator[tuple[Key, str]]

PLAIN = re.compile(r"(?i)-?\d{1,6}(\.\d{1,6})?|true|false|yes|no|on|off|null")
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


def is_secret_name(name: str) -> bool:
    return said_by(name) >= Says.LIKELY or name.lower().endswith(("secrets", "passwords"))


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
    elif isinstance(tree, str) and not PLAIN.fullmatch(tree):
        yield key, tree
    else:
        yield key, json.dumps(tree, default=str)


def _by_lines(text: str, needs_sign: bool) -> Pairs:
    """A line is a key and a value, under its section, its braces and what is less indented."""
    above: list[tuple[int, str, bool]] = []  # Depth, name, and whether all below is one value.
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = _COMMENT_OR_SPAN.sub(lambda e: "" if e["comment"] else e[0].replace("\n", "\r"), text)
    for row in filter(str.strip, text.split("\n")):
        line, depth = row.strip().rstrip(","), len(row) - len(row.lstrip())
        if is_item := line.startswith("- "):
            line, depth = line[2:].lstrip(), depth + 1
        while above and above[-1][0] >= depth:
            above.pop()
        key = tuple(name for _, name, _ in above[-_DEEPEST:] if name)
        found = _PAIR.match(line)
        is_pair = found and (found[2] or not needs_sign)
        name, sign, value = found.groups() if found and is_pair else ("", "", line)
        if line[:1] in ("}", "]") and above and above[-1][0] == _BRACES:
            above.pop()
        elif above and above[-1][2]:
            yield key, f"\n{line}"
        elif re.fullmatch(r"\[.+\]", row.strip()) and not depth:
            above = [(_SECTION, line.strip("[] "), False)]
        elif line.endswith(("{", "[")):
            title = name if sign else line[:-1].strip()
            above.append((_BRACES, title, False))
        elif is_item and sign and name in _NAMING:
            above.append((depth, value.strip("\"'"), False))
            yield (*key, above[-1][1], name), above[-1][1]
        elif line != "---":
            is_whole = is_secret_name(name or value) or bool(re.fullmatch(r"[|>][\d+-]*", value))
            if is_whole or not value:
                above.append((depth + is_item, name, is_whole))
            if value or sign == "=":
                value = re.sub(r"""^(["'])(.*)\1$""", r"\2", value).replace("\r", "\n")
                # An item's `value` that comes before its `name` may be anything.
                yield (*key, name) if name else key, value + "\n" * (is_item and name == "value")
