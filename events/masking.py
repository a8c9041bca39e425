"""Finding credentials in text, and making outside text safe to keep."""

import hashlib
import re

MAX_TEXT = 8000
MAX_NAME = 200
MASK = "***"

# Most text holds none of these, and is passed after this one search.
_HINT = re.compile(r"[@=:_-]|earer|EARER|eyJ|AKIA|ASIA|AIza")
_SECRET_NAME = r"(?i:passw(?:or)?d|secret|token|(?:api|access|secret|private)[_-]?key)"
_SECRET_KEY = re.compile(rf"(?:{_SECRET_NAME}|(?i:authorization))\Z")
_START = r"()(?<![A-Za-z0-9])"
# Each pattern keeps its first group and loses the rest.
_PATTERNS = [
    (hint, re.compile(pattern))
    for hint, pattern in [
        ("-----begin", r"(?s)()-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*-----|\Z)"),
        ("://", r"(://)[^/\s]+(?=@)"),
        (
            "authorization",
            r"(?i)(authorization['\":= ]{1,4}(?:bearer|basic|token) +)[^\s'\"]+",
        ),
        ("bearer", r"(?i)(\bbearer +)(?![a-z]{1,15}(?![\w~+/=-]|\.\w))[\w.~+/=-]{6,}"),
        ("=", rf"({_SECRET_NAME} ?= ?)(?:\"[^\"]*\"|'[^']*'|[^\s&;,]+)"),
        (":", rf"({_SECRET_NAME}['\"]: ?['\"]|(?i:x-api-key: ?))[^\s'\"]+"),
        ("pass", r"(?i)(--passw(?:or)?d +|\bpassw(?:or)?d: ?(?=\S*[\d!@#$%^&]))\S+"),
        ("eyj", r"()(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"),
        (
            "-",
            _START + r"(?:sk|glpat|xox[abeprs]|xapp|pypi)-(?=[a-z_-]*[A-Z\d])[\w-]{16,}",
        ),
        ("-", _START + r"sk-(?:[a-z]+-)?[a-z]{20,}"),
        ("_", _START + r"(?:gh[pousr]|hf|npm|gsk|[sr]k_(?:live|test))_[A-Za-z0-9]{16,}"),
        ("github_pat_", r"()github_pat_\w{20,}"),
        ("ia", _START + r"(?:AKIA|ASIA)[A-Z0-9]{16}"),
        ("aiza", r"()AIza[\w-]{30,}"),
    ]
]


def mask(text: str) -> str:
    """Replace URL user-info, bearer tokens and well-known key shapes. Idempotent."""
    while _HINT.search(text):
        before, lowered = text, text.lower()
        for hint, pattern in _PATTERNS:
            if hint in lowered:
                text = pattern.sub(rf"\1{MASK}", text)
        if text == before:
            break
    return text


def names_a_secret(key: object) -> bool:
    """Whether the text under this key of a mapping is a credential, whatever its shape."""
    return isinstance(key, str) and _SECRET_KEY.search(key) is not None


def safe_text(text: str, limit: int = MAX_TEXT) -> str:
    """Text that is masked, bounded and valid UTF-8. Idempotent."""
    # The margin lets a credential that straddles the limit be recognised before it is cut.
    text = text[: limit + 1000]
    if not text.isascii():
        text = text.encode(errors="backslashreplace").decode()
    text = mask(text)
    while len(text) > limit:
        text = mask(text[:limit])
        limit -= len(MASK) * (len(text) > limit)
    return text


def safe_name(name: str) -> str:
    """Like `safe_text`, but names that differ stay different: two users must never become one."""
    if safe_text(name, MAX_NAME) == name:
        return name
    digest = hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()[:12]
    return f"#{digest} {safe_text(name, MAX_NAME - 20)}"
