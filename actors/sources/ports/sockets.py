"""Linux's listening TCP sockets in this network namespace, which psutil cannot list cheaply."""

import os
import socket
import struct
import sys
from collections.abc import Iterator
from contextlib import suppress

# From sock_diag(7) and netlink(7).
_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _DUMP_REQUEST = 4, 20, 0x301
_ERROR, _DONE = 2, 3
_LISTEN = 10
_REQUEST = struct.Struct("=IHHII BBxxI48x")  # nlmsghdr, and inet_diag_req_v2
_HEADER = struct.Struct("=IH10x")
_INODE_AT = 68  # In inet_diag_msg.


def listening() -> set[int] | None:
    """Their inodes, or `None` where netlink does not tell: a sandbox may forbid it.

    It is a hundred times quicker than `/proc`, for which the kernel walks all its connections.
    """
    if sys.platform == "linux":
        with (
            suppress(OSError),
            socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _NETLINK_SOCK_DIAG) as link,
        ):
            link.settimeout(2)
            return {*_dump(link, socket.AF_INET), *_dump(link, socket.AF_INET6)}
    return None


def _dump(link: socket.socket, family: int) -> Iterator[int]:
    header = _REQUEST.size, _SOCK_DIAG_BY_FAMILY, _DUMP_REQUEST, 0, 0
    link.send(_REQUEST.pack(*header, family, socket.IPPROTO_TCP, 1 << _LISTEN))
    while True:
        data, start = link.recv(1 << 16), 0
        while start < len(data):
            length, kind = _HEADER.unpack_from(data, start)
            body = start + _HEADER.size
            if kind in (_ERROR, _DONE):
                if code := -struct.unpack_from("=i", data, body)[0]:
                    raise OSError(code, os.strerror(code))
                return
            yield struct.unpack_from("=I", data, body + _INODE_AT)[0]
            start += (length + 3) & ~3
