"""Edits JSON, with or without comments, and leaves every other character as it is."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

Keys = Sequence[str | int]

_SPACE = re.compile(r"[ \t\r\n]*")
_SPACE_OR_COMMENTS = re.compile(r"(?:[ \t\r\n]+|//[^\r\n]*|/\*.*?\*/)*", re.DOTALL)
_DECODER = json.JSONDecoder()


@dataclass
class _Node:
    lead: int  # Where its key starts, or else the value.
    start: int
    key: str | int = ""
    end: int = 0
    comma: int | None = None  # The one that follows it.
    value: Any = None
    children: list["_Node"] = field(default_factory=list)


class JsonText:
    """Raises `json.JSONDecodeError`. `remove` undoes `add` exactly."""

    def __init__(self, text: str, *, comments: bool = False, last_commas: bool = False) -> None:
        self._gap = _SPACE_OR_COMMENTS if comments else _SPACE
        self._last_commas = last_commas
        self._load(text)

    def get(self, keys: Keys = ()) -> Any:
        """None where there is no such value."""
        node = self._find(keys)
        return node.value if node else None

    def line_of(self, keys: Keys) -> int:
        return self.text.count("\n", 0, self._node(keys).start) + 1

    def has(self, keys: Keys) -> bool:
        return self._find(keys) is not None

    def is_bare(self, keys: Keys) -> bool:
        """Whether that object or array has nothing in it, not even a comment."""
        node = self._node(keys)
        return not self.text[node.start + 1 : node.end - 1].strip()

    def has_comments(self) -> bool:
        return "/" in re.sub(r'"(?:[^"\\]|\\.)*"', "", self.text)

    def replace(self, keys: Keys, value: str) -> None:
        node = self._node(keys)
        self._splice((node.start, node.end, json.dumps(value, ensure_ascii=False)))

    def add(self, keys: Keys, value: object) -> None:
        """At the end of its object or array. Those that are missing above it are added too."""
        *above, key = keys
        if (parent := self._find(above)) is None:
            return self.add(above, [value] if isinstance(key, int) else {key: value})
        last = parent.children[-1] if parent.children else None
        inside = self.text[parent.start : parent.end - 1]
        at = parent.start + len(inside.rstrip(" \t\r\n"))
        member = "" if isinstance(key, int) else f"{json.dumps(key)}: "
        if last and "\n" not in inside:
            member = f" {member}{json.dumps(value, ensure_ascii=False)}"
        else:
            newline = "\r\n" if "\r\n" in self.text else "\n"
            step, outer = self._step(), self._indent(parent.start)
            is_on_own_line = last and "\n" in self.text[parent.start : last.lead]
            indent = self._indent(last.lead) if last and is_on_own_line else outer + step
            member += json.dumps(value, ensure_ascii=False, indent=step)
            member = f"\n{member}".replace("\n", newline + indent)
            if "\n" not in inside:
                member += newline + outer
        if last is None:
            return self._splice((at, at, member))
        if last.comma is not None:
            return self._splice((at, at, f"{member},"))
        return self._splice((last.end, last.end, ","), (at, at, member))

    def remove(self, keys: Keys) -> None:
        parent, node = self._node(keys[:-1]), self._node(keys)
        start, end = len(self.text[: node.lead].rstrip(" \t\r\n")), node.end
        others = [each for each in parent.children if each is not node]
        above = max((each.end for each in others if each.end <= start), default=parent.start)
        cuts = []
        if node.comma == end:
            end += 1
        elif node.comma is not None:
            cuts.append((node.comma, node.comma + 1, ""))
        elif others and (comma := others[-1].comma) is not None:
            cuts.append((comma, comma + 1, ""))
        after = self.text[end : parent.end - 1]
        if start == parent.start + 1 and not after.strip():
            end = parent.end - 1
        elif not after.startswith(("\r", "\n")) and "//" in self.text[above:start]:
            start = node.lead  # That comment needs its line break.
        self._splice(*sorted([*cuts, (start, end, "")]))

    def _splice(self, *changes: tuple[int, int, str]) -> None:
        text = self.text
        for start, end, new in reversed(changes):
            text = text[:start] + new + text[end:]
        self._load(text)

    def _indent(self, at: int) -> str:
        line = self.text[self.text.rfind("\n", 0, at) + 1 : at]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _step(self) -> str:
        members = self._root.children
        return (self._indent(members[0].lead) if members else "") or "  "

    def _node(self, keys: Keys) -> _Node:
        if (node := self._find(keys)) is None:
            raise KeyError(keys)
        return node

    def _find(self, keys: Keys) -> _Node | None:
        node = self._root
        for key in keys:
            # Of two members with one name, the last counts.
            if not (found := [each for each in node.children if each.key == key]):
                return None
            node = found[-1]
        return node

    def _load(self, text: str) -> None:
        self.text = text
        start = self._skip(0)
        try:
            self._root = self._parse(_Node(start, start))
        except RecursionError:
            raise json.JSONDecodeError("Nested too deeply", text, start) from None
        if (end := self._skip(self._root.end)) < len(text):
            raise json.JSONDecodeError("Extra data", text, end)

    def _skip(self, at: int) -> int:
        gap = self._gap.match(self.text, at)
        at = gap.end() if gap else at
        if self._gap is _SPACE and self.text.startswith(("//", "/*"), at):
            raise json.JSONDecodeError("This file may not have comments", self.text, at)
        return at

    def _parse(self, node: _Node) -> _Node:
        text = self.text
        closing = {"{": "}", "[": "]"}.get(text[node.start : node.start + 1])
        if closing is None:
            node.value, node.end = _DECODER.raw_decode(text, node.start)
            return node
        at, children = self._skip(node.start + 1), node.children
        while not text.startswith(closing, at):
            if children and children[-1].comma is None:
                raise json.JSONDecodeError(f"Expecting ',' or '{closing}'", text, at)
            child = self._member(at) if closing == "}" else _Node(at, at, len(children))
            children.append(self._parse(child))
            if text.startswith(",", at := self._skip(child.end)):
                child.comma, at = at, self._skip(at + 1)
        if children and children[-1].comma is not None and not self._last_commas:
            raise json.JSONDecodeError(f"A comma before '{closing}'", text, children[-1].comma)
        values = [each.value for each in children]
        node.value = values if closing == "]" else {each.key: each.value for each in children}
        node.end = at + 1
        return node

    def _member(self, at: int) -> _Node:
        if not self.text.startswith('"', at):
            raise json.JSONDecodeError("Expecting a name in double quotes", self.text, at)
        key, end = _DECODER.raw_decode(self.text, at)
        if not self.text.startswith(":", colon := self._skip(end)):
            raise json.JSONDecodeError("Expecting ':'", self.text, colon)
        return _Node(at, self._skip(colon + 1), key)
