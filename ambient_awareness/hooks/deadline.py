"""Ends a hook at its limit, with the exit code 0, whatever its work does."""

from __future__ import annotations

import _thread
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn

SECONDS = 8.0
_ends_at = 0.0


def begin(seconds: float) -> None:
    global _ends_at
    _ends_at = time.monotonic() + seconds
    _thread.start_new_thread(_leave_after, (time.sleep, seconds))


def go_on_in_a_child() -> None:
    """Call it before a project is read. This process stays behind, and keeps the limit.

    Its thread needs the GIL, which one match of a regular expression holds for as long as it takes.
    A fork costs a tenth of a warm hook, so one that only asks the daemon makes none.
    Windows has no fork, so there one of the system's own threads calls `ExitProcess(0)`.
    """
    left = max(0.001, _ends_at - time.monotonic())
    if sys.platform == "win32":
        import ctypes

        system, timer = ctypes.WinDLL("kernel32"), ctypes.byref(ctypes.c_void_p())
        system.CreateTimerQueueTimer(timer, None, system.ExitProcess, None, int(left * 1000), 0, 0)
        return
    import signal

    try:
        reading, writing = os.pipe()
        child = os.fork()
    except OSError:
        return
    if child:
        _leave_after(os.waitpid, child, 0)
    # Once the hook has ended, the child must not go on to count anything as told.
    os.close(writing)
    _thread.start_new_thread(_leave_after, (os.read, reading, 1))
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_REAL, left)


def _leave_after(wait: Callable[..., object], *arguments: object) -> NoReturn:
    try:
        wait(*arguments)
    finally:
        os._exit(0)
