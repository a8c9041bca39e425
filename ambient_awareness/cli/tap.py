"""Passing on a command's output as it is, and keeping a copy for whoever has time to read it."""

import os
import select
import signal
import stat
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any, NamedTuple

_MOST_KEPT = 3 << 20
_MOST_PENDING = 1 << 20  # More than a pipe or a terminal holds.


class Output(NamedTuple):
    data: bytes
    skipped: int  # The lines before it that were passed on, but not kept.
    fault: str | None  # Why some could not be passed on.


class Tap:
    """What is written to `inlet` comes out of `target`. Make it before any thread is started.

    A process of its own does the copying, so that the output still flows while ours is busy,
    stopped or gone. It ends once all who hold `inlet` have closed it. Windows gets a thread.
    """

    def __init__(self, target: int) -> None:
        source, self.inlet = _channel_like(target)
        self._line, far_end = Pipe()
        copier = _Copier(source, target, far_end)
        if sys.platform == "win32":
            threading.Thread(target=copier.run, daemon=True).start()
            return
        if os.fork() == 0:
            try:
                os.close(self.inlet)
                self._line.close()
                _stand_apart(source, target, far_end.fileno())
                copier.run()
            finally:
                os._exit(0)
        os.close(source)
        far_end.close()

    def take(self) -> Output:
        """What has passed since the last call."""
        self._line.send(False)
        output: Output = self._line.recv()
        return output

    def take_last(self, is_hurried: Callable[[], bool]) -> Output:
        """Waits for what is on its way, which a target that nobody reads may hold up for ever."""
        output = Output(b"", 0, None)
        with suppress(EOFError, OSError):
            self._line.send(True)
            while not self._line.poll(1):
                if is_hurried():
                    return output
            output = self._line.recv()
        return output


def tap_output() -> dict[str, Tap]:
    """By the arguments of `Popen`. Streams that are one file share a tap, to stay in order."""
    taps = {"stdout": Tap(1)} if sys.__stdout__ else {}
    if sys.__stderr__:
        is_shared = taps and os.path.sameopenfile(1, 2) and sys.platform != "win32"
        taps["stderr"] = taps["stdout"] if is_shared else Tap(2)
    return taps


def _channel_like(target: int) -> tuple[int, int]:
    """A terminal carries only output. Keys and their signals still come from the real one."""
    if sys.platform == "win32" or not os.isatty(target):
        return os.pipe()
    import termios

    source, inlet = os.openpty()
    modes = termios.tcgetattr(target)
    modes[1] &= ~termios.OPOST  # The real terminal turns LF into CR LF.
    termios.tcsetattr(inlet, termios.TCSANOW, modes)
    termios.tcsetwinsize(inlet, termios.tcgetwinsize(target))
    return source, inlet


def _stand_apart(source: int, target: int, line: int) -> None:
    """Outlast the signals that the command's group gets, and hold nothing else open."""
    import termios

    def resize(*_: object) -> None:
        with suppress(OSError, termios.error):
            if (size := termios.tcgetwinsize(target)) != termios.tcgetwinsize(source):
                termios.tcsetwinsize(source, size)
                os.killpg(0, signal.SIGWINCH)  # The command may have looked too early.

    for name in ("INT", "QUIT", "TERM", "HUP", "USR1", "USR2", "TSTP", "TTIN"):
        signal.signal(signal.Signals[f"SIG{name}"], signal.SIG_IGN)
    if os.isatty(target):
        signal.signal(signal.SIGWINCH, resize)
        signal.signal(signal.SIGCONT, resize)  # A job in the background is not told.
        resize()
    with suppress(OSError):
        for each in {*map(int, os.listdir("/dev/fd"))} - {source, target, line}:
            os.closerange(each, each + 1)


class _Copier:
    def __init__(self, source: int, target: int, line: "Connection[Any, Any]") -> None:
        self._source, self._target, self._line = source, target, line
        self._lock, self._ended = threading.Lock(), threading.Event()
        self._kept, self._skipped, self._copied = bytearray(), 0, 0
        self._is_writing = False
        self._fault: str | None = None

    def run(self) -> None:
        answering = threading.Thread(target=self._answer, daemon=True)
        with suppress(RuntimeError):
            answering.start()
        with suppress(OSError):  # The end of a terminal is an error too.
            self._copy()
        os.close(self._source)  # If the target is gone, the command now finds its own gone.
        self._ended.set()
        answering.join()

    def _copy(self) -> None:
        mode, poll = os.fstat(self._target).st_mode, None
        if stat.S_ISFIFO(mode) and hasattr(select, "poll"):
            poll = select.poll()
            poll.register(self._source, select.POLLIN)
            poll.register(self._target, 0)  # It is named only when its reader has left.
        while not (poll and self._target in dict(poll.poll())):
            if not (data := os.read(self._source, 1 << 16)):
                return
            self._is_writing = True
            self._keep(data)
            try:
                self._write(data)
            except OSError as error:
                if not stat.S_ISREG(mode):
                    raise
                self._fault = error.strerror  # A full disk would not have killed the command.
            self._is_writing, self._copied = False, self._copied + len(data)

    def _write(self, data: bytes) -> None:
        while data:
            try:
                data = data[os.write(self._target, data) :]
            except BlockingIOError:  # Node leaves a terminal or a pipe that it shares so.
                select.select([], [self._target], [])

    def _keep(self, data: bytes) -> None:
        with self._lock:
            self._kept += data
            if len(self._kept) > _MOST_KEPT:
                surplus = _MOST_KEPT // 2  # To drop only what is over would copy the rest often.
                self._skipped += self._kept.count(b"\n", 0, surplus)
                del self._kept[:surplus]

    def _answer(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                if self._line.recv():
                    self._wait_for_the_rest()
                with self._lock:
                    output = Output(bytes(self._kept), self._skipped, self._fault)
                    self._kept, self._skipped = bytearray(), 0
                self._line.send(output)

    def _wait_for_the_rest(self) -> None:
        """The command has ended, but one that it left behind may hold the stream, and write on."""
        enough, idle = self._copied + _MOST_PENDING, 0
        while idle < 20 and self._copied < enough and not self._ended.wait(0.01):
            idle += not self._is_writing
