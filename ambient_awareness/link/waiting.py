"""Waiting for what happens next, for a command or a tool, at whoever answers for the store."""

import math
import os
import time
from collections.abc import Callable
from typing import Any

SLICE = 2.0  # Seconds for one request. A daemon takes a long one for a sign that it is stuck.


class NextNews:
    """`ask` runs an operation. What a section says at the start may show that a wait is in vain."""

    def __init__(
        self,
        ask: Callable[[str, dict[str, Any]], Any],
        reader: dict[str, Any],
        timeout: float | None,
    ) -> None:
        self._ask, self._asked = ask, reader | {"pid": os.getpid(), "began": time.time()}
        self._deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        start = self._ask("wait", self._asked | {"marks": [], "seconds": 0})
        if cause := start["in_vain"]:
            raise ValueError(f"no news can come, as {cause}")
        self._marks = [start["mark"]]
        _, *lines = start["now"].splitlines()
        stood = "".join(f"\n{line}" for line in lines) if reader["sections"] else ""
        self.opening = "Waiting for news." + (stood and f" As it stands:{stood}")
        self.closing = f"No news in {timeout or 0:g} s." + (stood and f" At the start:{stood}")

    @property
    def is_late(self) -> bool:
        return time.monotonic() >= self._deadline

    def wait_a_while(self) -> str | None:
        seconds = max(0, min(SLICE, self._deadline - time.monotonic()))
        try:
            answer = self._ask("wait", self._asked | {"marks": self._marks, "seconds": seconds})
        except OSError:  # A database is away.
            if self.is_late:
                raise
            answer = {}
        if "mark" in answer:  # Another loop stands in, until the first is back.
            self._marks[1:] = [answer["mark"]]
        if "news" not in answer:
            time.sleep(seconds)
        news: str | None = answer.get("news")
        return news
