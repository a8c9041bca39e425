"""A file of JSON lines that only grows at its end, and forgets its start."""

from __future__ import annotations

import os

from ambient_awareness.link import folders, light_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

KEPT_BYTES = 256 << 10  # At least so much is kept, and at most twice as much.


def append(path: str, record: dict[str, Any]) -> None:
    """Several processes may. The older half is in a file of its own."""
    file = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    try:
        os.write(file, light_json.dumps(record).encode() + b"\n")
        written = os.fstat(file)
    finally:
        os.close(file)
    if written.st_size > KEPT_BYTES and os.path.samestat(written, os.stat(path)):
        try:  # noqa: SIM105  (contextlib is slow to import)
            os.replace(path, f"{path}.old")
        except PermissionError:  # Windows moves no file that is open. The next record tries again.
            pass


def remove(path: str) -> None:
    for part in filter(os.path.exists, (path, f"{path}.old")):
        os.remove(part)


def version_of(path: str) -> str:
    """It differs once a record has been added."""
    return f"{folders.version_of(f'{path}.old')} {folders.version_of(path)}"


def read(path: str) -> list[dict[str, Any]]:
    """Oldest first."""
    return list(newest_first(path))[::-1]


def newest_first(path: str) -> Iterator[dict[str, Any]]:
    """A line that is torn costs only itself."""
    for part in (path, f"{path}.old"):
        try:
            with open(part, "rb") as file:
                lines = file.readlines()
        except OSError:
            continue
        for line in reversed(lines):
            try:
                yield dict(light_json.loads(line))
            except (ValueError, TypeError):
                continue
