"""Locking an open file against other processes."""


def try_lock(descriptor: int, *, shared: bool = False) -> bool:
    """False while another holds it. The lock ends when the descriptor's last copy is closed.

    Windows has no such lock, so there it always succeeds.
    """
    try:
        import fcntl
    except ImportError:
        return True
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
