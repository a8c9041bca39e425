"""The one rule for how much of a setting's value is shown, and how a change of it is worded.

Config files, containers and workloads all go through it.
"""

import re
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from itertools import pairwise, zip_longest
from typing import NamedTuple

from ambient_awareness.events import Change
from ambient_awareness.events.clipping import abridged
from ambient_awareness.events.masking import MASK, safe_text
from ambient_awareness.events.masking.names import Says, said_by
from ambient_awareness.events.masking.values import is_random

_LONGEST, _LONGEST_LIST, _MOST_ROWS, _MOST_WORDS = 300, 1200, 40, 300
_PLAIN = re.compile(
    r"(?i)|-?\d{1,6}(\.\d{1,6})?([kmgt]i?b?|m?s|[hd%])?|[a-z][a-z\d+:]*://\S+"
    r"|true|false|yes|no|on|off|null|debug|info|warn(ing)?|error"
)
_SECRET_WORDS = ("code", "key", "hook", "webhook")
# A variable whose name ends in one of these holds text that is no secret.
_OPEN_ENDING = re.compile(
    r"(\w*hosts?|hostname|addr|address|endpoint|server|brokers?|domain|port|url|uri|region|zone|tz"
    r"|bucket|queue|database|name|path|dir|file|level|mode|env|environment|profile|version"
    r"|opts|options|flags|args)"
)
_NAME = re.compile(r"[\w.-]+")
_NAME_BEFORE_MORE = re.compile(r"""(?<![\w.-])([\w.-]++)["']?[\s:=>]++(?=\S)""")
_HIDDEN_PARTS = (
    re.compile(r"(?<=://)(\S+|[^/]+)(?=@)"),  # A URL's login.
    re.compile(r"(?<![\w.-])[\w.-]++:(?!//)\S+(?=@)"),  # The same with no scheme.
    re.compile(r"(?<=\?)[\w.-]+=\S*"),  # A URL's query.
    re.compile(r"(?<= >)[^\s/&>]\S*"),  # A Redis user's password.
)
_WORD = re.compile(r"[^\s:,;@=]+")


class Shows(Enum):
    ALL = auto()  # It is never a secret, such as an image or a limit.
    TEXT = auto()  # Without the credentials in it.
    PLAIN = auto()  # Only a number, a switch, a log level or a URL.
    NOTHING = auto()


class Setting(NamedTuple):
    """`words` may hold a secret, and are only compared. What leaves a source is `shown`."""

    words: tuple[str, ...]
    shows: Shows

    @property
    def shown(self) -> str:
        if self.shows is Shows.ALL:
            return " ".join(self.words)
        is_plain = all(map(_PLAIN.fullmatch, self.words))
        if self.shows is Shows.NOTHING or (self.shows is Shows.PLAIN and not is_plain):
            return MASK
        words = (
            MASK if _NAME.fullmatch(before) and _precedes_a_secret(before) else _masked(word)
            for before, word in pairwise(["", *self.words[:_MOST_WORDS]])
        )
        return safe_text(" ".join(words)) or '""'


Settings = Mapping[str, Setting]


def is_secret_name(name: str) -> bool:
    ending = re.search(r"(?i)(secrets|passwords|(?<![a-z])(pin|otp))$", name)
    return said_by(name) >= Says.LIKELY or bool(ending)


def public(value: object) -> Setting:
    return Setting((str(value),), Shows.ALL)


def command(words: Sequence[str]) -> Setting:
    return Setting(tuple(words), Shows.TEXT)


def variable(name: str, value: str) -> Setting:
    """An environment is where secrets are kept, under any name. So text needs a name that tells."""
    if _hints_at_a_secret(name):
        return Setting((value,), Shows.NOTHING)
    is_open = _OPEN_ENDING.fullmatch(_words_of(name)[-1])
    return Setting((value,), Shows.TEXT if is_open else Shows.PLAIN)


def in_file(key: Sequence[str], values: Sequence[str]) -> Setting:
    """`key` has the names that lead to it."""
    if any(map(is_secret_name, key)):
        return Setting(tuple(values), Shows.NOTHING)
    name = next((each for each in reversed(key) if each != "value"), "")
    if name.isupper():  # A variable, as in a Compose file or a manifest.
        return Setting(tuple(values), variable(name, "").shows)
    is_doubtful = any(map(said_by, key))  # Such as `auth` or `max_tokens`.
    return Setting(tuple(values), Shows.PLAIN if is_doubtful else Shows.TEXT)


def _words_of(name: str) -> list[str]:
    return re.split(r"[\W_]+", name.lower())


def _hints_at_a_secret(name: str) -> bool:
    """Anywhere in the name of a variable or a flag."""
    return any(is_secret_name(each) or each in _SECRET_WORDS for each in (name, *_words_of(name)))


def _precedes_a_secret(name: str) -> bool:
    if name.startswith("-"):
        return _hints_at_a_secret(name) or name.endswith("auth")
    return is_secret_name(name)


def _masked(word: str) -> str:
    if "\n" in word:
        return MASK
    word = safe_text(word, 1000)
    for part in _HIDDEN_PARTS:
        word = part.sub(MASK, word)
    for found in _NAME_BEFORE_MORE.finditer(word):
        if _precedes_a_secret(found[1]):
            word = word[: found.end()] + MASK
            break
    return _WORD.sub(lambda found: MASK if is_random(found[0]) else found[0], word)


def described(settings: Settings) -> str:
    rows = (f"{name}: {abridged(each.shown, _LONGEST)}" for name, each in settings.items())
    return abridged("\n".join(rows), _LONGEST_LIST)


def changes(
    owner: str, old: Settings, new: Settings, at: float | None = None, most: int = 10
) -> list[Change]:
    """One for each of the first that differ, and one for the rest."""
    names = [name for name in {**new, **old} if old.get(name) != new.get(name)]
    names.sort(key=lambda name: not (name in old and name in new))
    found = [_change(owner, name, old.get(name), new.get(name), at) for name in names[:_MOST_ROWS]]
    if len(names) > most + 1:
        found[most:] = [summary(f"{owner} {len(names) - most} more keys changed", found[most:])]
    return found


def summary(what: str, several: Sequence[Change]) -> Change:
    rows = (each.evidence or each.what for each in several)
    return Change(what=what, at=several[0].at, evidence="\n".join(rows))


def _change(
    owner: str, name: str, old: Setting | None, new: Setting | None, at: float | None
) -> Change:
    name = safe_text(".".join("…" if is_random(e) else e for e in name.split(".")), _LONGEST)
    what = f"{owner} {name}" if name else owner.removesuffix(":")
    before, after = (each.shown if each else "" for each in (old, new))
    if before == after or {before, after} == {MASK, ""}:
        verb = "changed" if old and new else "added" if new else "removed"
        return Change(what=f"{what} {verb}", at=at)
    before, after = (abridged(each, _LONGEST) for each in _from_first_difference(before, after))
    rows = [f"{sign}{name} = {each}" for sign, each in (("-", before), ("+", after)) if each]
    if name.endswith("image"):
        before, after = _tags(before, after)
    return Change(what=what, old=before or None, new=after or None, at=at, evidence="\n".join(rows))


def split_image(image: str) -> tuple[str, str]:
    """Its repository, and its tag or digest."""
    repository = re.sub(r"(:[^/@]*)?(@.*)?$", "", image, count=1)
    return repository, image.removeprefix(repository).lstrip(":@") or "latest"


def _tags(old: str, new: str) -> tuple[str, str]:
    (one, old_tag), (other, new_tag) = split_image(old), split_image(new)
    return (old_tag, new_tag) if one == other and old_tag != new_tag else (old, new)


def _from_first_difference(old: str, new: str) -> tuple[str, str]:
    """A briefing has room only for the start of each. One word before it is kept."""
    olds, news = old.split(" "), new.split(" ")
    start = next(n for n, (a, b) in enumerate(zip_longest(olds, news)) if a != b) - 1
    if start <= 1:
        return old, new
    return " ".join(["…", *olds[start:]]), " ".join(["…", *news[start:]])
