"""Cutting up git's output, so that a long one can be parsed a little at a time."""

from collections.abc import Iterator


def pieces(output: bytes, size: int) -> Iterator[bytes]:
    """NUL-terminated records, about `size` bytes of whole ones at a time."""
    at = 0
    while at < len(output):
        end = output.find(b"\0", at + size) + 1 or len(output)
        yield output[at:end]
        at = end
