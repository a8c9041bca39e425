"""What went wrong, logged once and kept for `status()`."""

import threading
import traceback
from collections.abc import Callable
from typing import TypeVar

from ambient_awareness.events.log import describe, is_ours, log
from ambient_awareness.events.masking import safe_text

T = TypeVar("T")

HUNG = "has not returned"

_MAX_FAULTS = 256


def attempt(call: Callable[[], T]) -> tuple[T | None, BaseException | None]:
    """The result of foreign code, or whatever it raised: even `SystemExit` must not get through."""
    try:
        return call(), None
    except BaseException as error:
        return None, error


class Faults:
    """Any thread."""

    def __init__(self) -> None:
        self._current: dict[str, str] = {}
        self._lock = threading.Lock()

    def report(self, name: str, error: BaseException | str, *, is_private: bool = False) -> None:
        """An error that may quote a user's own data is named only by its class."""
        text = safe_text(error) if isinstance(error, str) else describe(error)
        if is_private:
            text = type(error).__name__
        with self._lock:
            is_new = name not in self._current
            self._current[name] = text
            if len(self._current) > _MAX_FAULTS:
                del self._current[next(iter(self._current))]
        if is_new:
            # No `exc_info`: a handler would print the exception's text unmasked.
            frames = [] if isinstance(error, str) else traceback.extract_tb(error.__traceback__)
            where = (
                f" (at {frames[-1].filename}:{frames[-1].lineno})"
                if frames and not is_ours(error)
                else ""
            )
            log.warning("%s: %s%s", name, text, where)

    def recover(self, name: str) -> None:
        if name in self._current:
            with self._lock:
                self._current.pop(name, None)
            log.info("%s works again", name)

    def update(
        self, name: str, error: BaseException | str | None, *, is_private: bool = False
    ) -> None:
        """How the latest attempt went: `report` its error, or with none `recover`."""
        if error is None:
            self.recover(name)
        else:
            self.report(name, error, is_private=is_private)

    def current(self) -> dict[str, str]:
        with self._lock:
            return dict(self._current)
