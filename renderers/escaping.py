"""Text from outside is data: clipped, on one line, and unable to pose as anything else."""

import re
from functools import lru_cache

from ambient_awareness.events.clipping import abridged, tail
from ambient_awareness.events.masking import mask
from ambient_awareness.events.patterns import ZERO_WIDTH
from ambient_awareness.events.terminal import as_shown
from ambient_awareness.renderers.invisible import visible

_TAG = re.compile(r"<(?=[\s/]*awareness)", re.IGNORECASE)
# Seldom needed, so it is compiled late.
_HIDDEN_TAG = rf"(?i)<(?=[\s/{ZERO_WIDTH}]*{f'[{ZERO_WIDTH}]*'.join('awareness')})"


@lru_cache(maxsize=4096)
def _clean(text: str, limit: int) -> str:
    text = " ".join(text.split())
    if not (text.isascii() and text.isprintable()):
        text = visible(text)
    # A bar separates the parts of a line, so outside text gets a broken one.
    text = mask(_TAG.sub("&lt;", text)).replace(" | ", " ¦ ")
    return abridged(text, limit)


def clean(text: str, limit: int = 80) -> str:
    """At most `limit` characters that are safe to put in a prompt or on a terminal."""
    return _clean(as_shown(text)[: limit + 1000], limit)


def path_end(path: str, limit: int) -> str:
    """A long path loses its start, as its end says more."""
    whole = clean(path, 4096)
    return whole if len(whole) <= limit else "…" + tail(whole, limit - 1)


def without_tags(text: str) -> str:
    """The text as it is, except that it can neither open nor close a block."""
    return re.sub(_HIDDEN_TAG, "&lt;", text) if "<" in text else text


def clean_line(text: str) -> str:
    """A whole line of a host's section, which may have parts of its own."""
    return clean(text, 400).replace(" ¦ ", " | ")
