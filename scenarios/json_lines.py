"""Reading a scenario file, one line at a time."""

import io
import re
import zlib
from collections.abc import Callable, Iterator
from typing import Any

import orjson

from ambient_awareness.actors.storage.lines import Pieces
from ambient_awareness.config.text_files import NOT_TEXT, as_text, is_gzipped, is_text
from ambient_awareness.scenarios.limits import Allowance

MAX_LINE = 1 << 20
MAX_DEPTH = 32
# What a short line, and each value that waits in a piece, count as: they cost more than their text.
_LEAST_LINE, _VALUE = 64, 16

_NOT_AN_OBJECT = "each line must be one JSON object"
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"?')


class ScenarioError(ValueError):
    """A scenario file cannot be used. The message names the file, the line and the cause."""


class CutOff(ScenarioError):
    """The file ends in the middle of a line, as it does when its writer was killed."""

    def __init__(self, where: str, cause: object) -> None:
        super().__init__(f"{where}: {cause}")
        self.where = where


class _Counted(io.RawIOBase):
    """A pipe has no size and no position, so the bytes are counted as they come."""

    def __init__(self, file: io.BufferedReader, allowance: Allowance) -> None:
        self._file, self._allowance = file, allowance

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._allowance.bytes_read += (size := self._file.readinto1(buffer))
        return size


def read_lines(
    file: io.BufferedReader,
    name: str,
    allowance: Allowance,
    on_progress: Callable[[int], object] | None = None,
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each JSON object with its line number. Blank lines and `#` comments are passed over."""
    number, is_cut_off = 0, False
    try:
        is_packed = is_gzipped(file)
        pieces = Pieces(pack=is_packed)
        readline = as_text(io.BufferedReader(_Counted(file, allowance))).readline
        while line := readline(MAX_LINE + 1):
            number += 1
            if is_packed:
                allowance.unpack(max(len(line), _LEAST_LINE))
            if not number % 16:
                allowance.check()
                if on_progress and not number % 4096:
                    on_progress(allowance.bytes_read)
            is_cut_off = line[-1] != "\n" and len(line) <= MAX_LINE
            fields = _parse(line)
            if fields is None:
                continue
            if "piece" in fields and "kind" not in fields:
                is_cut_off = False
                pieces.add(fields["piece"])
                allowance.unpack(_VALUE * sum(map(fields["piece"].count, ",[{")))
                if not fields.get("last"):
                    continue
                fields, pieces = orjson.loads(pieces.whole()), Pieces(pack=is_packed)
                if type(fields) is not dict:
                    raise ValueError(_NOT_AN_OBJECT)
            yield number, fields
    except UnicodeError:
        raise ScenarioError(f"{name}:{number + 1}: {NOT_TEXT}") from None
    except ValueError as error:
        if is_cut_off:
            raise CutOff(f"{name}:{number}", error) from None
        raise ScenarioError(f"{name}:{number}: {error}") from None
    except EOFError:
        raise CutOff(f"{name}:{number + 1}", "the compressed file ends too soon") from None
    except (OSError, zlib.error) as error:
        raise ScenarioError(f"{name}:{number + 1}: cannot be read: {error}") from None
    if pieces.size:
        raise CutOff(f"{name}:{number}", "a line in pieces has no last piece")


def _parse(line: str) -> dict[str, Any] | None:
    if len(line) > 1000 or line.count("{") + line.count("[") > MAX_DEPTH:
        _check_limits(line)
    try:
        fields = orjson.loads(line)
    except orjson.JSONDecodeError as error:
        # Files that were joined with `cat` have a BOM in the middle.
        bare = line.lstrip("\ufeff").strip()
        if not bare or bare.startswith("#"):
            return None
        if line.startswith("\ufeff"):
            return _parse(bare)
        cause = f"not JSON: {error.msg} at column {error.colno}" if is_text(line) else NOT_TEXT
        raise ValueError(cause) from None
    if type(fields) is not dict:
        raise ValueError(_NOT_AN_OBJECT)
    return fields


def _check_limits(line: str) -> None:
    if len(line) > MAX_LINE // 4 and len(line.rstrip("\n").encode(errors="replace")) > MAX_LINE:
        raise ValueError("the line is over 1 MiB")
    if line.count("[") + line.count("{") <= MAX_DEPTH or line.lstrip().startswith("#"):
        return
    depth = 0
    for bracket in re.findall(r"[][{}]", _STRING.sub("", line)):
        depth += 1 if bracket in "[{" else -1
        if depth > MAX_DEPTH:
            raise ValueError(f"nested more than {MAX_DEPTH} levels deep")
