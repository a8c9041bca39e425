"""Lays out `/proc/self` and cgroup folders as the kernel does."""

import os
from pathlib import Path


def mount_line(
    point: Path | str,
    fstype: str = "ext4",
    device: str = "8:1",
    *,
    root: str = "/",
    view: str = "rw",
    options: str = "rw",
) -> str:
    escaped = str(point).replace("\\", r"\134").replace(" ", r"\040")
    return f"36 35 {device} {root} {escaped} {view},relatime shared:1 - {fstype} src {options}\n"


def write_proc(folder: Path, *mounts: str, cgroup: str = "") -> Path:
    write_files(folder / "proc/self", {"mountinfo": "".join(mounts), "cgroup": cgroup})
    return folder / "proc"


def write_files(folder: Path, files: dict[str, object]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(os.fsencode(f"{content}\n"))
