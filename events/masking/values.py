"""What a value looks like: a stand-in, code, a word, or something that nobody would say."""

from ambient_awareness.events.patterns import compiled

MASK = "***"
STATE = "(?i:missing|expired|expiring|revoked|rotated|failed|timeout|invalid|valid|unset|ok)"

_STAND_IN = (
    r"(?i:none|null|nil|true|false|undefined|yes|no|on|off|required|optional|redacted)"
    rf"|{STATE}|[A-Z][A-Za-z]{{1,30}}(?:Error|Exception)"
    r"|[\W_]{0,3}|\*+|[xX]{3,}|%[sdrv]|%\(\w+\)s|%[A-Z_]+%|<[\w |/.:-]*>?|\[[A-Za-z ]*\]?"
    r"|\$(?:[A-Z_][A-Z\d_]*|[a-z_]+|\d|env:\w+)|[$#]?\{[\w.:?\[\]-]*\}?|\$?\{\{.*|\$[({].*"
    r"|\{[a-z_][\w.]*[(\[].*"
)
_WORDS = r"[A-Za-z][a-z_]*+(?:[A-Z][a-z_]++|[A-Z]{2,}+_?)*+"
_CODE = (
    rf"[&*$@!]?{_WORDS}(?:(?:\??\.|::|->)_?{_WORDS})*+(?:[(\[<](?:[\"'].*|[A-Za-z_.,:()\[\]>=]*))"
    rf"|(?:self|this|os|process|env|settings|config|args|opts|options|req|request|var|ctx)\.[\w.]+"
)
_PATH = r"(?:~|\.\.?)/.*|/[A-Za-z][a-z]{2,11}(?:/.*)?|[A-Z]:\\.*|https?://[\w.:-]+(?:/[a-z/._-]*)?"
_ID = r"(?i)[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|0x[\da-f]{40}|[a-z_-]+(?::[\w.@+-]+){2,}"
_FILE = r"[\w./-]+\.(?:[ch]|[a-z]{2,4})(?::\d+)*"
# Words joined as in an identifier, of which one may end in a number: sha256, X509_free, TLSv1.2.
_TERM = r"#?\d+(?:[.-]\d+)*[a-z-]*|[A-Za-z]+\d{0,4}(?:[_./:-]+(?:[A-Za-z]+\d{0,3}|\d{1,4}))+"
_KNOWN_TERM = (
    r"(?i:sha|md|base|utf|aes|rsa|ed|x|pkcs|pbkdf|argon|oauth|ipv|u?int|win|tlsv|sslv|http|ntlmv"
    r"|socks|ssh|libssh|krb|[hre]s|python|test|rfc|v)\d{1,5}[a-z]{0,2}"
)


def stands_in(value: str) -> bool:
    """Such as `None`, `$TOKEN` or `<your key>`, or a credential's state, such as `expired`."""
    return compiled(_STAND_IN).fullmatch(value) is not None


def is_code(value: str) -> bool:
    """Such as `read_token()` or `self.token`, or a path."""
    return bool(compiled(_CODE).fullmatch(value)) or is_path(value)


def is_path(value: str) -> bool:
    return compiled(_PATH).fullmatch(value) is not None


def is_id(value: str) -> bool:
    """A UUID, an address on a blockchain, or a key in parts such as `agent:main:42`."""
    return compiled(_ID).fullmatch(value) is not None


def is_random(value: str) -> bool:
    """Long, and neither words nor a file's name."""
    if len(value) < 16 or " " in value or compiled(_FILE).fullmatch(value):
        return False
    changes = len(compiled(r"[a-z][A-Z](?![a-z]{2})|\d[A-Za-z]|[A-Z]{2}[a-z]").findall(value))
    return changes >= 3 or compiled(r"[a-z]{24}|[A-Z]{24}|\d{16}").search(value) is not None


def is_odd(value: str) -> bool:
    """Like a password that someone chose, or random, and unlike a word of a sentence."""
    if is_random(value):
        return True
    if len(value) < 6 or " " in value or not value.isascii():
        return False
    if any(compiled(each).fullmatch(value) for each in (_TERM, _KNOWN_TERM, _FILE)):
        return False
    return compiled(r"\d|[!@#$%^&*+].|[a-z][A-Z]{2}[a-z]").search(value) is not None
