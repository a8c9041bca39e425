"""Text from outside is data: clipped, on one line, and unable to pose as anything else."""

import re
import unicodedata
from functools import lru_cache

from ambient_awareness.events.masking import mask

# Controls, format characters (bidirectional, zero-width, tags), surrogates and private use.
# Unassigned ones are kept, since which those are depends on the version of Python.
_INVISIBLE = {"Cc", "Cf", "Cs", "Co"}
_TAG = re.compile(r"<(?=[\s/]*awareness)", re.IGNORECASE)
_BLANK = "\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff"  # A model reads past these.
_HIDDEN_TAG = re.compile(rf"<(?=[\s/{_BLANK}]*{f'[{_BLANK}]*'.join('awareness')})", re.IGNORECASE)


@lru_cache(maxsize=4096)
def _clean(text: str, limit: int) -> str:
    text = " ".join(text.split())
    if not text.isprintable():
        text = "".join(char for char in text if unicodedata.category(char) not in _INVISIBLE)
    # A bar separates the parts of a line, so outside text gets a broken one.
    text = mask(_TAG.sub("&lt;", text)).replace(" | ", " ¦ ")
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def clean(text: str, limit: int = 80) -> str:
    """At most `limit` characters that are safe to put in a prompt or on a terminal."""
    return _clean(text[: limit + 1000], limit)


def without_tags(text: str) -> str:
    """The text as it is, except that it can neither open nor close a block."""
    return _HIDDEN_TAG.sub("&lt;", text) if "<" in text else text


def clean_line(text: str) -> str:
    """A whole line of a host's section, which may have parts of its own."""
    return clean(text, 400).replace(" ¦ ", " | ")
