"""The git processes that one source has running, so that stopping it can end them."""

import subprocess
import threading
from collections.abc import Mapping, Sequence

from ambient_awareness.actors.sources.worktree.errors import Unreadable


class Children:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running: set[subprocess.Popen[bytes]] = set()
        self._ended = False

    def run(
        self,
        command: Sequence[str],
        cwd: str,
        env: Mapping[str, str],
        given: bytes,
        timeout: float,
        pass_fds: Sequence[int] = (),
    ) -> subprocess.CompletedProcess[bytes]:
        """Like `subprocess.run`, with `given` as the input and the output captured."""
        pipe = subprocess.PIPE
        with self._lock:
            if self._ended:
                raise Unreadable("the source was stopped")
            child = subprocess.Popen(
                command, cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=pipe, pass_fds=pass_fds
            )
            self._running.add(child)
        with child:
            try:
                output, errors = child.communicate(given, timeout)
            finally:
                child.kill()
                with self._lock:
                    self._running.discard(child)
        if self._ended:
            raise Unreadable("the source was stopped")
        return subprocess.CompletedProcess(command, child.returncode, output, errors)

    def end(self) -> None:
        """Kill those that run, and start no more. From any thread."""
        with self._lock:
            self._ended = True
            for child in self._running:
                child.kill()
