"""A small file of the store that only its owner can read, and that is replaced as a whole."""

import os
from pathlib import Path


def replace_privately(path: Path, data: bytes | None) -> None:
    """`None` removes it. A crash or a power cut leaves the old content or the new."""
    draft = path.with_name(f"{path.name}.new")
    draft.unlink(missing_ok=True)
    if data is None:
        path.unlink(missing_ok=True)
        return
    with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
