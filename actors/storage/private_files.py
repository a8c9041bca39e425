"""Small files of the store that only their owner can read."""

import os
from pathlib import Path
from typing import BinaryIO


def create_privately(path: Path) -> BinaryIO:
    """Raises if there is a file or a link of that name."""
    return open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))


def replace_privately(path: Path, data: bytes | None) -> None:
    """`None` removes it. A crash or a power cut leaves the old content or the new."""
    draft = path.with_name(f"{path.name}.new")
    draft.unlink(missing_ok=True)
    if data is None:
        path.unlink(missing_ok=True)
        return
    with create_privately(draft) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
