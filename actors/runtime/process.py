"""What a host's process may do to the library at any moment: fork, or take a Ctrl-C."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

import pykka
from blinker import Signal

_NEW_LOCK = {type(make()): make for make in (threading.Lock, threading.RLock)}
_FORKED = Signal()


def call_after_fork(method: Callable[[], None]) -> None:
    """In each forked child, for as long as the method's object lives."""
    _FORKED.connect(method)


class LeftInParent:
    """In a forked child, stands for parts whose threads stayed in the parent. Any use raises."""

    def __init__(self, *parts: object) -> None:
        self._parts = parts  # Kept, since freeing a database connection would close it.

    def _refuse(self, *arguments: object) -> NoReturn:
        raise RuntimeError(
            "this Awareness was running when the process forked, and its threads stayed in the "
            "parent: make a new one after the fork, or share one with `ambient serve` and connect()"
        )

    __getattr__ = __enter__ = __exit__ = __next__ = _refuse


def renew_locks(*owners: object) -> None:
    """In a forked child, where a thread that held one no longer exists."""
    for owner in owners:
        for name, value in list(vars(owner).items()):
            if make := _NEW_LOCK.get(type(value)):
                setattr(owner, name, make())


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Put off one Ctrl-C until the block ends. A host's own handler is left alone."""
    usual = signal.default_int_handler
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not usual:
        yield
        return
    pressed = False

    def note(*_: object) -> None:
        nonlocal pressed
        pressed = True
        signal.signal(signal.SIGINT, usual)

    signal.signal(signal.SIGINT, note)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
        if pressed:
            raise KeyboardInterrupt


def _after_fork() -> None:
    renew_locks(pykka.ActorRegistry)
    for method in _FORKED.receivers_for(None):
        method()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
