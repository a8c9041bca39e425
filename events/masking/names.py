"""Which names of variables, keys, headers and flags say that their value is a credential."""

from enum import IntEnum
from functools import lru_cache

from ambient_awareness.events.masking.values import (
    STATE,
    is_id,
    is_odd,
    is_path,
    is_random,
    stands_in,
)
from ambient_awareness.events.patterns import compiled

# Each name that counts holds one of these.
STEMS = (
    "pass",
    "pw",
    "secret",
    "token",
    "key",
    "auth",
    "cred",
    "sig",
    "sess",
    "salt",
    "psk",
    "_pat",
)
LONGEST = 80


class Says(IntEnum):
    NOTHING = 0
    PERHAPS = 1  # `STRIPE_KEY`, `signature`: if the value is random.
    LIKELY = 2  # `token`, `pass`: ordinary words too.
    SECRET = 3  # `api_key`, `client_secret`
    PASSWORD = 4  # It may be a plain word.


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_AFTERTHOUGHTS = _words(
    """value val string str text plain plaintext raw data base b hex hash prod production dev test
    staging live old new confirmation confirm v"""
)
_PASSWORDS = ("password", "passwd", "passphrase", "passcode", "passwort")
_ACCOUNTS = _words(
    """db database sql mysql pg postgres redis mongo rabbitmq smtp mail email ftp sftp ssh ldap bind
    admin root user proxy auth login key store keystore require wifi wpa vpn default"""
)
_OF_KEYS = _words(
    """api access secret private priv signing encryption license licence master account auth app
    application client subscription shared service admin session hmac jwt preshared deploy"""
)
# Tokens of a language model or parser, and keys that only look something up.
_OF_TEXT = _words(
    """pad eos bos unk sep cls mask eot eod special start end stop next prev previous last first per
    max min num image video audio page continuation cancellation cancel unexpected current"""
)
_OF_LOOKUPS = _words(
    """cache primary foreign sort partition idempotency public pub object row routing hash unique
    dedup group host s lookup issue project translation"""
)
_SURE = (
    r"(?i)secret|(?:api|access|auth|priv|private|signing|encryption|licen[cs]e|hmac|jwt).?key"
    r"|(?:api|access|auth|refresh|bearer|bot).?token"
)

_ENDING = (
    "(?:word|wort|d|wd|phrase|code|ential|nature|orization|id|ionid)?s?"
    f"(?:{'|'.join(sorted(_AFTERTHOUGHTS))}){{0,3}}(?![a-z])"
)


def may_hold_one(lowered: str) -> bool:
    """Quick, and false of most text: `passed` and `design` are no such names."""
    for stem in STEMS:  # noqa: SIM110 - A generator would double the cost of ordinary text.
        if stem in lowered and compiled(stem + _ENDING).search(lowered):
            return True
    return False


@lru_cache(maxsize=1024)
def said_by(name: str) -> Says:
    pieces = compiled(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+").findall(name[-LONGEST:])
    words = [each.lower() for each in pieces]
    while words and words[-1] in _AFTERTHOUGHTS:
        words.pop()
    if not words:
        return Says.NOTHING
    before, last = ["", *words][-2:]
    if last.endswith(_PASSWORDS):
        return Says.PASSWORD
    for stem in ("pass", "pwd", "pw", "psk", "token", "secret", "key", "auth"):
        if last.endswith(stem) and last != stem:
            before, last = last.removesuffix(stem), stem
            if stem not in ("token", "secret") and before not in _ACCOUNTS | _OF_KEYS:
                return Says.NOTHING  # bypass, monkey
            break
    return _said_by_end(before, last, is_variable=name.isupper() and "_" in name)


def _said_by_end(before: str, last: str, is_variable: bool) -> Says:
    match last:
        case "pass" | "pwd" | "pw" | "psk":
            is_account = before in _ACCOUNTS or last == "pwd"
            if is_account or (is_variable and before not in ("first", "last", "should")):
                return Says.PASSWORD
            return Says.LIKELY
        case "token" if before in _OF_TEXT:
            return Says.NOTHING
        case "token" | "secret":
            return Says.SECRET if before else Says.LIKELY
        case "key" if before in _OF_KEYS:
            return Says.SECRET
        case "key":
            return Says.NOTHING if before in _OF_LOOKUPS else Says.PERHAPS
        case "auth" if before in _ACCOUNTS | _OF_KEYS:
            return Says.LIKELY
        case "credential" | "credentials" | "creds" | "authorization":
            return Says.LIKELY
        case "auth" | "sig" | "signature" | "salt" | "pat" | "sessid" | "phpsessid" | "jsessionid":
            return Says.PERHAPS
        case "keys" | "tokens" | "secrets" | "passwords":
            return Says.PERHAPS if before in _OF_KEYS or last != "keys" else Says.NOTHING
    return Says.NOTHING


def is_secret_entry(key: object, value: str) -> bool:
    """Whether the text under this key of a mapping is a credential."""
    if not isinstance(key, str) or compiled(STATE).fullmatch(value):
        return False
    name, says = key[-LONGEST:].lower(), said_by(key[-LONGEST:])
    if name.endswith("authorization") or (says and name.endswith(("token", "secret"))):
        return True
    if name in ("cookie", "set-cookie"):
        return "=" in value
    if name.endswith("pwd") and is_path(value):
        return False
    if says is Says.PERHAPS and name != "key":
        value = value[:200]
        return is_random(value) and not (is_id(value) or is_path(value) or stands_in(value))
    return _is_sure(key[-LONGEST:]) or is_secret_field(key[-LONGEST:], value)


def is_secret_field(name: str, value: str) -> bool:
    """The same for a field, whose value a host's fold may need: `token="ETH"`, `session_key=…`."""
    if said_by(name) <= Says.PERHAPS or stands_in(value := value[:200]) or is_path(value):
        return False
    if name.lower() in ("pass", "pw", "psk", "secret"):
        return is_odd(value)
    return _is_sure(name) or (len(value) >= 12 and is_odd(value) and not is_id(value))


def _is_sure(name: str) -> bool:
    """Nobody gives such a name to anything else."""
    if (says := said_by(name)) is not Says.SECRET:
        return says is Says.PASSWORD
    return name.isupper() or compiled(_SURE).search(name) is not None
