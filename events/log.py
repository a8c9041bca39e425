"""The library's logger, and warnings that are worth giving only once."""

import logging
from functools import lru_cache

log = logging.getLogger("ambient_awareness")


@lru_cache(maxsize=1024)
def warn_once(text: str) -> None:
    log.warning("%s", text)
