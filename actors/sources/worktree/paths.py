"""Paths are bytes, as git has them: how to show one, and how to tell that its file changed."""

import os

Signature = tuple[int, int, int, int]


def readable(name: bytes) -> str:
    """A name as text that JSON can hold: a byte that is not UTF-8 becomes `\\xNN`."""
    return name.decode("utf-8", "backslashreplace")


def git_spelling(path: bytes) -> bytes:
    """With forward slashes, on Windows too."""
    return path.replace(os.sep.encode(), b"/")


def changed_ns(info: os.stat_result) -> int:
    """When the file last changed. On Windows, `st_ctime` is when it was made."""
    return max(info.st_ctime_ns, info.st_mtime_ns) if os.name == "nt" else info.st_ctime_ns


def signature(path: bytes | int) -> Signature | None:
    """A value that changes when the file is written or replaced; `None` when there is no file."""
    try:
        info = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return signature_of(info)


def signature_of(info: os.stat_result) -> Signature:
    return info.st_mtime_ns, changed_ns(info), info.st_size, info.st_ino
