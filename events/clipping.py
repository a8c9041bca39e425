"""Cutting text between the characters that a reader sees, never inside one.

The rules are those of Unicode's grapheme clusters, erring toward keeping together. The `regex`
package has them too, but its import would slow each cold start.
"""

import unicodedata

_LONGEST = 32  # No script has a longer cluster. A pile of marks is cut anywhere.
_VIRAMA = 9  # The combining class of the sign that joins two consonants.
_ATTACHED = (
    ("\u0e33", "\u0e33"),  # Thai and Lao AM
    ("\u0eb3", "\u0eb3"),
    ("\u1160", "\u11ff"),  # Hangul vowels and final consonants
    ("\ud7b0", "\ud7ff"),
    ("\u200c", "\u200d"),  # Joiners
    ("\uff9e", "\uff9f"),  # Half-width voicing marks
    ("\U0001f3fb", "\U0001f3ff"),  # Skin tones
    ("\U000e0020", "\U000e007f"),  # The tags of a region's flag
)


def head(text: str, limit: int) -> str:
    """The start of the text, of at most `limit` code points."""
    if len(text) <= limit:
        return text
    ends = range(limit, max(limit - _LONGEST, -1), -1)
    return text[: next((end for end in ends if _is_boundary(text, end)), limit)]


def tail(text: str, limit: int) -> str:
    """The end of the text, of at most `limit` code points."""
    if (first := len(text) - limit) <= 0:
        return text
    starts = range(first, first + _LONGEST)
    return text[next((start for start in starts if _is_boundary(text, start)), first) :]


def abridged(text: str, limit: int) -> str:
    """Like `head`, with an ellipsis where something was left out."""
    return text if len(text) <= limit else head(text, limit - 1).rstrip() + "…"


def _is_boundary(text: str, index: int) -> bool:
    if not 0 < index < len(text) or (after := text[index]).isascii():
        return True
    before = text[index - 1]
    if _is_flag_half(after):
        start = index
        while start and _is_flag_half(text[start - 1]):
            start -= 1
        return (index - start) % 2 == 0
    return not (
        before == "\u200d"
        or unicodedata.category(after)[0] == "M"
        or (unicodedata.combining(before) == _VIRAMA and after.isalpha())
        or any(first <= after <= last for first, last in _ATTACHED)
    )


def _is_flag_half(char: str) -> bool:
    return "\U0001f1e6" <= char <= "\U0001f1ff"
