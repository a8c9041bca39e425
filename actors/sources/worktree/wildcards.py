"""Git's wildcards: dulwich's translation, corrected where git reads a pattern otherwise."""

import re

_ESCAPE = re.compile(rb"\\(.?)", re.DOTALL)
_MANY_STARS = re.compile(rb"(?<![^/])\*{3,}(?![^/])")


def wildcard_regex(pattern: bytes, ignore_case: bool) -> re.Pattern[bytes] | None:
    """`None` for a malformed pattern, which in git matches nothing."""
    from dulwich.wildmatch import MalformedPattern, translate

    if b"" in _ESCAPE.findall(pattern):  # It ends in a backslash that escapes nothing.
        return None
    pattern = _ESCAPE.sub(lambda found: b"/" if found[1] == b"/" else found[0], pattern)
    flags = re.DOTALL | (re.IGNORECASE if ignore_case else 0)
    try:
        return re.compile(translate(_MANY_STARS.sub(b"**", pattern)), flags)
    except (MalformedPattern, re.error):
        return None
