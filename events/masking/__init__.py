"""Finding credentials in text, and making outside text safe to keep.

A credential is known by its provider's shape, by the name that it is given, or by its place in a
URL, header or command. Each search does bounded work at each position, so time is linear.
"""

import hashlib
import string
from collections.abc import Callable

from ambient_awareness.events.clipping import head
from ambient_awareness.events.masking import assignments, names, places, providers
from ambient_awareness.events.masking.values import MASK
from ambient_awareness.events.patterns import ZERO_WIDTH, compiled
from ambient_awareness.events.terminal import as_shown

__all__ = ["MASK", "MAX_NAME", "MAX_TEXT", "mask", "safe_name", "safe_text"]

MAX_TEXT = 8000
MAX_NAME = 200

_MARGIN = 1000  # It lets a credential that straddles a limit be recognised before it is cut.
_MOST_PASSES = 8
_ALNUM = string.ascii_letters + string.digits
# Ordinary text is passed by tables of bytes, which take a fraction of the time of any pattern.
_WORDS = bytes(ord("x" if chr(byte) in _ALNUM else " ") for byte in range(256))
_RUNS = bytes(ord("x" if chr(byte) in _ALNUM + "_-.+/~|:" else " ") for byte in range(256))
_KINDS = bytes.maketrans(_ALNUM.encode(), b"a" * 52 + b"1" * 10)
_OF_PROSE = (_ALNUM + " \n\t.,;?/").encode()
_NOT_DENSE = bytes(set(range(256)) - set((string.ascii_uppercase + string.digits).encode()))
_LONG_WORD, _LONG_RUN = b"x" * 16, b"x" * providers.SHORTEST
# A whole text such as `auth0|5f7c…` or `vault-token:expired` is a user's id or a problem's key, and
# must stay what a store knows it by. A password, or a long value after one sure name, is neither.
_IDENTIFIER = (
    r"(?=[\w.@/+|:-]{1,200}\Z)"
    r"(?!.*(?<!reset.)(?<!forgot.)(?<!change.)passw|\w+_pass:|x-api-key"
    r"|[\w.-]*(?:key|token|secret):[\w/+.-]*[a-z\d]{16}).*"
)


def mask(text: str) -> str:
    """The text with `***` in the place of each credential. Idempotent."""
    for _ in range(_MOST_PASSES):
        data = text.encode("ascii", "replace")
        has_long_word = data.translate(_WORDS).find(_LONG_WORD) >= 0
        if not has_long_word and _is_prose(text, data):
            return text
        before, lowered = text, text.lower()
        text = places.masked(text, lowered)
        if _LONG_RUN in data.translate(_RUNS) and (
            has_long_word or len(data.translate(None, _NOT_DENSE)) > 1
        ):
            text = providers.masked(text)
        if names.may_hold_one(lowered) and not compiled(_IDENTIFIER).fullmatch(lowered):
            text = assignments.masked(text)
        if text == before:
            return text
    return MASK  # Only text that was built for it has a new credential after each pass.


def safe_text(text: str, limit: int = MAX_TEXT, cut: Callable[[str, int], str] = head) -> str:
    """Text that is masked, bounded, valid UTF-8 and free of terminal sequences. Idempotent."""
    text = as_shown(text)
    if len(text) > limit + _MARGIN:
        text = _whole_words(text, limit + _MARGIN)
    if not text.isascii():
        text = _unhidden(text.encode(errors="backslashreplace").decode())
    text = mask(text)
    while len(text) > limit:
        text = mask(as_shown(cut(text, limit)))
        limit -= len(MASK) * (len(text) > limit)
    return text


def safe_name(name: str) -> str:
    """Like `safe_text`, but names that differ stay different: two users must never become one."""
    if safe_text(name, MAX_NAME) == name:
        return name
    digest = hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()[:12]
    return safe_text(f"#{digest} {safe_text(name, MAX_NAME - 20)}")


def _is_prose(text: str, data: bytes) -> bool:
    """Only words and numbers, which no sign ties to each other."""
    if data.translate(None, _OF_PROSE) or "earer" in text or "password" in text:
        return False
    kinds = data.translate(_KINDS)
    return kinds.find(b"a1") < 0 and kinds.find(b"1a") < 0


def _whole_words(text: str, limit: int) -> str:
    """Masks shorten the text, which could bring half a credential at its end within the limit."""
    space = max(text.rfind(each, limit - _MARGIN // 2, limit) for each in " \n")
    return text[:space] if space > 0 else head(text, limit)


def _unhidden(text: str) -> str:
    """Without its zero-width characters if they split a credential, and else as it is."""
    hidden = compiled(f"[{ZERO_WIDTH}]")
    bare = hidden.sub("", text)
    if len(bare) == len(text):
        return text
    return bare if mask(bare) != hidden.sub("", mask(text)) else text
