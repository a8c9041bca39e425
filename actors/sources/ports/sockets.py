"""Linux's listening TCP sockets in this network namespace, as ports by inode."""

import os
import socket
import struct
from collections.abc import Iterator
from contextlib import suppress

# From sock_diag(7) and netlink(7).
_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _DUMP_REQUEST = 4, 20, 0x301
_ERROR, _DONE = 2, 3
_LISTEN = 10
_REQUEST = struct.Struct("=IHHII BBxxI48x")  # nlmsghdr, and inet_diag_req_v2
_HEADER = struct.Struct("=IH10x")
_PORT_AT, _INODE_AT = 4, 68  # In inet_diag_msg.


def listening() -> dict[int, int]:
    try:
        return from_netlink()
    except OSError:  # A sandbox may forbid it, and a kernel may be built without it.
        return from_proc()


def from_netlink() -> dict[int, int]:
    """A hundred times quicker than `/proc`, for which the kernel walks all its connections."""
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _NETLINK_SOCK_DIAG) as link:
        link.settimeout(2)
        return dict([*_dump(link, socket.AF_INET), *_dump(link, socket.AF_INET6)])


def _dump(link: socket.socket, family: int) -> Iterator[tuple[int, int]]:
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
            (inode,) = struct.unpack_from("=I", data, body + _INODE_AT)
            (port,) = struct.unpack_from("!H", data, body + _PORT_AT)
            yield inode, port
            start += (length + 3) & ~3


def from_proc() -> dict[int, int]:
    found = dict(_table("/proc/net/tcp"))
    with suppress(FileNotFoundError):  # IPv6 is off.
        found.update(_table("/proc/net/tcp6"))
    return found


def _table(path: str) -> Iterator[tuple[int, int]]:
    with open(path, "rb") as file:
        for fields in map(bytes.split, file):
            if fields[3] == b"%02X" % _LISTEN:
                yield int(fields[9]), int(fields[1].rpartition(b":")[2], 16)
