"""Patterns that cost nothing until some text needs them, which keeps a cold start short."""

import re
from functools import cache

ZERO_WIDTH = "\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff"  # A model reads past these.


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Unlike `re`'s own cache, this one is quick, and a host's patterns cannot crowd ours out."""
    return re.compile(pattern, re.ASCII)
