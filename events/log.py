"""The library's logger, warnings that are worth giving only once, and errors as text."""

import logging
from functools import lru_cache

from ambient_awareness.events.masking import safe_text

log = logging.getLogger("ambient_awareness")


@lru_cache(maxsize=1024)
def warn_once(text: str) -> None:
    log.warning("%s", text)


def is_ours(error: object) -> bool:
    """The library's own errors explain themselves."""
    return type(error).__module__.startswith("ambient_awareness.")


def describe(error: BaseException) -> str:
    """One masked line. Even an exception's `__str__` is foreign code."""
    try:
        detail = " ".join(safe_text(str(error)).split())
    except BaseException:
        detail = ""
    kind = type(error)
    if not (detail and is_ours(error)):
        detail = f"{kind.__name__}: {detail}" if detail else kind.__name__
    return safe_text(detail, 300)
