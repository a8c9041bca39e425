"""Which errors are repeats of one another."""

import hashlib
import re

from ambient_awareness.actors.sources.logs.found import Found

_CODE = re.compile(r"(?:TS|E|HTTP |Errno |ORA-|status |code )\d{1,5}\b")
_WORD = re.compile(r"[\w.@%+=-]++")
_NAME = re.compile(r"[^\W\d]++(?:[.-][^\W\d]++)*+(?=[.-]*$|=)")  # With no digit, and no value.
_DATES = frozenset(re.findall("...", "MonTueWedThuFriSatSunJanFebMarAprMayJunJulAugSepOctNovDec"))
_PERSON = re.compile(r"(ser|ccount|ustomer) (?!not |is |has )[^\s:,]++")
_QUOTED = re.compile(r"""'(?<!\w')[^'\s]*+'|"[^"\s]*+\"""")
# In these, what is quoted is a name in the program, and not a user's value.
_NAMES_CODE = re.compile(
    r"(?:Key|Attribute|Name|Import|NotFound|Type|Reference)Error|NullPointer"
    r"|column |relation |table |constraint |module |import |directive "
)
_REQUEST = re.compile(r"(HTTP 5\d\d for (?:[A-Z]+ )?)(/\S*)")
_MOST_ALIKE = 8
_MOST_KNOWN = 500


class Kinds:
    """Values are left out. When a few messages differ only in a word or two, so are those words."""

    def __init__(self) -> None:
        self._ids: dict[tuple[str, str], str] = {}
        self._apart: list[tuple[str, frozenset[str]]] = []
        self._general: list[tuple[str, frozenset[str]]] = []
        self.merges = 0  # After each, `id_of` may answer otherwise for an earlier error.

    def id_of(self, found: Found) -> str:
        reason = " ".join(each[:300] for each in found.reasons)
        scope = (found.place or "").rpartition(":")[0] + found.file
        if found.tool in ("vitest", "jest", "pytest"):  # A test is one kind, however it fails.
            return _digest(found.file, reason.partition(" fails")[0])
        has_names = bool(
            found.tool or (("'" in reason or '"' in reason) and _NAMES_CODE.search(reason))
        )
        key = scope, _shape(reason if has_names else _QUOTED.sub("", reason))
        if found.tool:  # Vite tells of an error twice, and gives its place only once.
            return _digest(key[1]) if found.tool == "vite" else _digest(*key)
        if request := _REQUEST.fullmatch(reason):
            key = request[1], f"path {request[2]}"
        if key not in self._ids:
            if len(self._ids) >= 4 * _MOST_KNOWN:
                self._ids.clear()
            self._ids[key] = self._new(*key)
        return self._ids[key]

    def _new(self, scope: str, shape: str) -> str:
        words = frozenset(shape.split())
        if general := [
            sorted(common)
            for where, common in self._general
            if where == scope and common <= words and _are_alike(common, words)
        ]:  # The widest, whichever came first.
            return _digest(scope, *min(general, key=lambda each: (len(each), each)), "*")
        if (scope, words) in self._apart:
            return _digest(scope, shape)
        alike = [each for where, each in self._apart if where == scope and _are_alike(each, words)]
        common = words.intersection(*alike)
        if len(alike) < _MOST_ALIKE or not _are_alike(common, words):
            self._apart = [*self._apart[-_MOST_KNOWN:], (scope, words)]
            return _digest(scope, shape)
        self._general = [*self._general[-_MOST_KNOWN:], (scope, common)]
        self.merges += 1
        self._ids.clear()
        return self._new(scope, shape)


def true_of_all(id: str, found: Found) -> Found:
    """The kind of the requests for many paths names none of them."""
    request = _REQUEST.fullmatch(found.reasons[0])
    is_general = request and id == _digest(request[1], "path", "*")
    return found._replace(reasons=(f"{request[1]}/…",)) if request and is_general else found


def _shape(reason: str) -> str:
    words = _CODE.findall(reason)
    for word in _WORD.findall(_PERSON.sub(lambda found: found[1], reason)):
        if word.isalpha():
            words += [word] * (word not in _DATES)
        elif name := _NAME.match(word):
            words.append(name[0])
    return " ".join(words)


def _are_alike(one: frozenset[str], other: frozenset[str]) -> bool:
    shared = len(one & other)
    return shared > 0 and max(len(one), len(other)) - shared <= max(1, (shared + 1) // 2)


def _digest(*parts: str) -> str:
    return hashlib.sha256("\n".join(parts).encode(errors="replace")).hexdigest()[:10]
