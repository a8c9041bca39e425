"""The lines of a recording. `docs/scenarios.md` has the format."""

import zlib
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

import orjson

from ambient_awareness.events import Event
from ambient_awareness.events.codec import to_fields
from ambient_awareness.events.fields import zone_named
from ambient_awareness.state.upcast import stamp

_LONGEST_LINE = 500_000  # Readers refuse lines over 1 MiB, so a longer one is written in pieces.
_PIECE = 120_000  # Bytes, which escaping may double.
_MAX_JOINED = 4 << 30  # The snapshot of 100,000 talkative users is half of this.


def header_fields(start: int, zone: str) -> dict[str, Any]:
    began = datetime.fromtimestamp(start, zone_named(zone))
    return {"scenario": 1, "recorded": True, "start": began.isoformat()} | stamp()


def event_fields(event: Event, start: int, seen: float = 0) -> dict[str, Any]:
    """`seen` is when it became known."""
    at, own = event.at or 0.0, event.__dataclass_fields__
    times = {"at": at - start}
    # Only for a time that is decades away. A host's field of either name keeps its meaning.
    if start + (at - start) != at and "epoch" not in own:
        times["epoch"] = at
    if seen - at >= 1 and "seen" not in own:
        times["seen"] = seen - start
    return {"at": None} | to_fields(event) | times


def line_of(fields: dict[str, Any]) -> bytes:
    line = orjson.dumps(fields, option=orjson.OPT_APPEND_NEWLINE)
    if len(line) <= _LONGEST_LINE:
        return line
    return b"".join(in_pieces([line[:-1]]))


class Pieces:
    """The pieces of one line so far. With `pack`, they wait compressed, as their file has them."""

    def __init__(self, *, pack: bool = False) -> None:
        self._packer, self._held = zlib.compressobj(int(pack)), bytearray()
        self.size = 0

    def add(self, piece: object) -> None:
        if not isinstance(piece, str):
            raise ValueError("a piece must be a string")
        self.size += len(data := piece.encode())
        if self.size > _MAX_JOINED:
            raise ValueError("a line in pieces is over 4 GiB")
        self._held += self._packer.compress(data)

    def whole(self) -> bytes:
        """Once, after the last piece."""
        held, self._held = self._held, bytearray()
        held += self._packer.flush()
        return zlib.decompress(held, bufsize=self.size + 1)


def joined(lines: Iterable[bytes]) -> Iterator[bytes]:
    """The recorder's lines, with each that is in pieces made whole."""
    pieces = Pieces()
    for line in lines:
        if not (line.startswith(b'{"piece":') and line.endswith(b"\n")):
            yield line
            continue
        pieces.add((fields := orjson.loads(line))["piece"])
        if fields.get("last"):
            yield pieces.whole()
            pieces = Pieces()
    if pieces.size:
        yield pieces.whole()


def in_pieces(json: Iterable[bytes]) -> Iterator[bytes]:
    """One JSON object, given in parts, as a line or as the lines of its pieces."""
    held, is_in_pieces = bytearray(), False
    for part in json:
        held += part
        while len(held) >= (_PIECE + 4 if is_in_pieces else _LONGEST_LINE):
            end, is_in_pieces = _PIECE, True
            while held[end] & 0xC0 == 0x80:  # Within a character.
                end += 1
            yield line_of({"piece": held[:end].decode(), "last": False})
            del held[:end]
    yield line_of({"piece": held.decode(), "last": True}) if is_in_pieces else bytes(held) + b"\n"
