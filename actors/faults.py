"""What went wrong, logged once and kept for `status()`."""

import logging
import threading
import traceback
from dataclasses import replace
from typing import Any

from ambient_awareness.events.masking import safe_text
from ambient_awareness.state.section import FAILED, Section

log = logging.getLogger("ambient_awareness")

_MAX_FAULTS = 256


def _is_ours(error: object) -> bool:
    """The library's own errors explain themselves."""
    return type(error).__module__.startswith("ambient_awareness.")


def describe(error: BaseException) -> str:
    """One masked line. Even an exception's `__str__` is foreign code."""
    try:
        detail = " ".join(str(error).split())
    except BaseException:
        detail = ""
    kind = type(error)
    if not (detail and _is_ours(error)):
        detail = f"{kind.__name__}: {detail}" if detail else kind.__name__
    return safe_text(detail, 300)


class Faults:
    """Any thread."""

    def __init__(self) -> None:
        self._current: dict[str, str] = {}
        self._lock = threading.Lock()

    def report(self, name: str, error: BaseException | str) -> None:
        text = error if isinstance(error, str) else describe(error)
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
                if frames and not _is_ours(error)
                else ""
            )
            log.warning("%s: %s%s", name, text, where)

    def recover(self, name: str) -> None:
        if name in self._current:
            with self._lock:
                self._current.pop(name, None)
            log.info("%s works again", name)

    def current(self) -> dict[str, str]:
        with self._lock:
            return dict(self._current)

    def guard(self, section: Section[Any]) -> Section[Any]:
        """The section with functions that report an error and do not raise it."""
        if not isinstance(section, Section):
            raise TypeError(f"extensions must be Sections, not {type(section).__name__}")
        name, news, reports = f"section {section.name}", section.news, section.reports

        def attempt(part: str, fallback: Any, function: Any, *args: object) -> Any:
            try:
                return function(*args)
            except BaseException as error:
                self.report(f"{name} ({part})", error)
                return fallback

        def text_of(function: Any, *args: object) -> str:
            return str(function(*args) or "")

        return replace(
            section,
            fold=lambda value, event: attempt("fold", FAILED, section.fold, value, event),
            line=lambda *args: attempt("line", "unavailable", text_of, section.line, *args),
            reports=reports
            and (lambda value: attempt("reports", (), lambda: list(reports(value)))),
            news=news and (lambda *args: attempt("news", None, text_of, news, *args)),
        )
