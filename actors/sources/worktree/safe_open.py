"""Opening files that others control: one may be a pipe, a device or a link to elsewhere."""

import errno
import os
import stat
from typing import BinaryIO

_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
_NO_FOLLOW = getattr(os, "O_NOFOLLOW", 0)
_SMALL = 16 << 20


def open_regular(path: bytes, *, follow: bool = True) -> BinaryIO:
    """Open a regular file for reading. Anything else raises `OSError`, and never blocks."""
    descriptor = os.open(path, _FLAGS if follow else _FLAGS | _NO_FOLLOW)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(errno.EINVAL, "not a regular file", os.fsdecode(path))
    return os.fdopen(descriptor, "rb")


def read_optional(path: bytes, *, follow: bool = True) -> bytes:
    """The content of a small file that git can do without; empty when it cannot be read."""
    try:
        with open_regular(path, follow=follow) as file:
            return file.read(min(os.fstat(file.fileno()).st_size, _SMALL))
    except OSError:
        return b""
