"""Locking an open file against other processes."""

import os
import sys

_LOCKED_BYTE = 1 << 40  # Windows lets nobody else read a locked byte, so it is past any content.


def try_lock(descriptor: int, *, shared: bool = False) -> bool:
    """False while another holds it. The lock ends when the descriptor's last copy is closed.

    On Windows it is never shared, and no child inherits it.
    """
    if sys.platform == "win32":
        import msvcrt

        position = os.lseek(descriptor, 0, os.SEEK_CUR)
        os.lseek(descriptor, _LOCKED_BYTE, os.SEEK_SET)
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        except PermissionError:
            return False
        finally:
            os.lseek(descriptor, position, os.SEEK_SET)
        return True
    import fcntl

    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
