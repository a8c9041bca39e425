"""Git's wildcards, as regular expressions that take no longer than pattern times text.

A star takes as little as lets the piece after it match, and an atomic group keeps it from trying
again: the next star can take whatever more it might have. `**/` does the same with whole folders.
dulwich's translation tries every combination, which takes exponential time.
"""

import re
import string
from functools import lru_cache

LONGEST_PATTERN = 4096
_MEMBER = rb"\[:([^]]*):\] | (\\.|[^\\]) (?: - (\\.|[^]\\]) )?"
_MEMBERS = re.compile(_MEMBER, re.VERBOSE | re.DOTALL)
_TOKEN = re.compile(
    rb"\*+ | \[ [!^]?+ (?>%b) (?: (?!\]) (?>%b) )*+ \] | \\. | ." % (_MEMBER, _MEMBER),
    re.VERBOSE | re.DOTALL,
)
_VISIBLE = string.ascii_letters + string.digits + string.punctuation
_CLASSES = {
    b"alnum": string.ascii_letters + string.digits,
    b"alpha": string.ascii_letters,
    b"blank": " \t",
    b"cntrl": "".join(map(chr, (*range(32), 127))),
    b"digit": string.digits,
    b"graph": _VISIBLE,
    b"lower": string.ascii_lowercase,
    b"print": _VISIBLE + " ",
    b"punct": string.punctuation,
    b"space": " \t\n\r",
    b"upper": string.ascii_uppercase,
    b"xdigit": string.hexdigits,
}


def wildcard_matches(pattern: bytes, text: bytes, ignore_case: bool = False) -> bool:
    """A malformed pattern matches nothing, as in git."""
    regex = _regex(pattern, ignore_case) if len(pattern) <= LONGEST_PATTERN else None
    return bool(regex and regex.fullmatch((text.lower() if ignore_case else text) + b"/"))


@lru_cache(maxsize=2048)
def _regex(pattern: bytes, ignore_case: bool) -> re.Pattern[bytes] | None:
    """For a text with a slash added, so that every name ends in one."""
    runs: list[list[bytes]] = [[]]  # The names between one `**` and the next.
    name: list[bytes] = []
    try:
        for token in (*(found[0] for found in _TOKEN.finditer(pattern)), b""):
            if token not in (b"/", rb"\/", b""):
                name.append(token)
                continue
            is_deep = len(name) == 1 and name[0].startswith(b"**")
            if not (is_deep and token == b"/"):  # Only `**/` can stand for no name at all.
                runs[-1].append(_name(name, ignore_case))
            if is_deep:
                runs.append([])
            name = []
    except (KeyError, ValueError):
        return None
    return re.compile(_starred([b"".join(run) for run in runs], rb"(?:[^/]*+/)*"))


def _name(tokens: list[bytes], ignore_case: bool) -> bytes:
    pieces = [b""]
    for token in tokens:
        if token.startswith(b"*"):
            pieces.append(b"")
        else:
            pieces[-1] += _character(token, ignore_case)
    return b"(?>%b/)" % _starred(pieces, b"[^/]*")


def _starred(pieces: list[bytes], star: bytes) -> bytes:
    """The pieces with `star` between them. Only the last star may try again."""
    first, *rest = pieces
    middle = b"".join(b"(?>%b?%b)" % (star, piece) for piece in rest[:-1])
    return first + middle + (star + rest[-1] if rest else b"")


def _character(token: bytes, ignore_case: bool) -> bytes:
    if token in (b"[", b"\\"):
        raise ValueError("unfinished")
    if token == b"?":
        return b"[^/]"
    if token.startswith(b"["):
        return _bracket(token[1:-1], ignore_case)
    # Git lowers no letter that is escaped, nor one that stands alone in brackets.
    return re.escape(token.lower() if ignore_case and len(token) == 1 else token[-1:])


def _bracket(inside: bytes, ignore_case: bool) -> bytes:
    is_negated = inside.startswith((b"!", b"^"))
    members: set[int] = set()
    for name, low, high in _MEMBERS.findall(inside[is_negated:]):
        if low:
            span = bytes(range(low[-1], high[-1] + 1)) if high else b""
        else:
            span = _CLASSES[name].encode()
        members.update(low[-1:], span, span.lower() if ignore_case else b"")
    listed = re.escape(bytes(sorted(members)))
    return b"[^/%b]" % listed if is_negated else b"(?!/)[%b]" % listed
