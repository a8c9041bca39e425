"""The errors of many lines, of Python, Node, Java, Go and Rust: their end, reason and place."""

import re
from functools import lru_cache

from ambient_awareness.actors.sources.logs.found import Found
from ambient_awareness.actors.sources.logs.plain import EXCEPTION, error_in, is_entry

PYTHON = "Traceback (most recent call last):"
OPENING = re.compile(
    r"Traceback \(most recent call last\):$|^thread '.* panicked at |^  File \".*\", line \d+$"
)
_CHAINED = ("During handling of the above", "The above exception was")
_GOES_ON = re.compile(
    r"Caused by|During handling of the above|The above exception was|Emitted 'error' event|[}\]]$"
    r"|goroutine \d+ |created by |\[signal |runtime stack:|Current thread |panic\("
    r"|note: |help: |stack backtrace:|\d+ +\||\.\.\.|Require stack:|- /|npm (?:error|ERR!)"
)
_POSTGRES = re.compile(r"(?:DETAIL|HINT|STATEMENT|CONTEXT|QUERY):  ")
_GO_CALL = re.compile(r"[\w/-]++\.\S*\(.*\)$")
_FRAME = re.compile(
    r'[ |>]*+File "([^"]++)", line (\d+)'
    r"|\s++at (?:[^(]*+\()?([^():]++(?::[^():\d][^():]*+)*+):(\d+)"
    r"|\t(\S+\.go):(\d+)"
    r"|thread '.* panicked at ([^\s:]++):(\d+)"
)
_LIBRARY = re.compile(
    r"(?:site|dist)-packages|[/\\][Ll]ib[/\\]python|<frozen |node_modules|\bnode:|\(internal/"
    r"|/pkg/mod/|/vendor/|/go[\d.-]*/src/|\t(?:runtime|net/http)/|/rustc/|\.cargo/|\blibrary/"
    r"|at (?:javax?|jdk|sun|jakarta|kotlinx?|scala|reactor|okhttp3|com\.(?:sun|google|zaxxer|mysql"
    r"|fasterxml)|io\.(?:netty|grpc|undertow)|org\.(?:apache|springframework|eclipse|hibernate"
    r"|junit|postgresql))\."
)
_CAUSE = re.compile(r"(?:Caused by: |\s*+\[cause\]: |caused by: )(.+)")
_PACKAGE = re.compile(r"^(?:javax?|jakarta|org|com|io|net)\.(?:[a-z]\w*+\.)++|(?<=\.)exceptions\.")
_NAMED = re.compile(r"(?<![\w.$])[\w.$]*(?:Error|Exception): .*")
_RUSTC = re.compile(r" +--> ([^:]+):(\d+)")
_LOOSE = 8  # Lines of an exception's own message that are not indented.


class Trace:
    """The lines of one error, as far as they have come."""

    def __init__(self, first: str) -> None:
        self.lines = [first]
        self._last = first  # That is not blank.
        self._has_frames = self._in_python = PYTHON in first or first.startswith('  File "')
        self._loose = 0

    def takes(self, line: str) -> bool:
        if not line:
            return any(self.lines[-3:])
        if PYTHON in line and not self._in_python:
            is_part = self._last.startswith(_CHAINED) or not self._has_frames
            self._has_frames = self._in_python = True
        elif line.startswith((" ", "\t", "> File ")):
            is_part = True
            self._has_frames = self._has_frames or bool(_FRAME.match(line))
            self._in_python = self._in_python and not line.endswith("+" + "-" * 36)
        elif self._in_python:  # What follows the frames is the exception.
            is_part, self._in_python, self._loose = not re.match(r"[\d\[{]", line), False, _LOOSE
        else:
            is_part = self._follows(line)
        self._last = line
        return is_part

    @property
    def is_unfinished(self) -> bool:
        """Whether Python has yet to name the exception."""
        in_frames = self._last.endswith(PYTHON) or self._last.startswith((" ", "> File "))
        return (self._in_python and in_frames) or self._last.startswith(_CHAINED)

    def found(self, words: str, place: str | None) -> Found:
        """`words` and `place` are those of its first line."""
        if len(self.lines) == 1:
            return Found((words,), place, self.lines)
        if source := _RUSTC.match(self.lines[1]):  # An error of the compiler's with no code.
            return Found((words,), place_of(*source.groups()), self.lines, "rustc")
        reasons, frame = read(self.lines)
        return Found(reasons or (words,), frame or place, self.lines)

    def _follows(self, line: str) -> bool:
        if (
            _GOES_ON.match(line)
            or _GO_CALL.match(line)
            or (":  " in line and _POSTGRES.search(line))
        ):
            return True
        if "panicked at " in self._last and self._last.endswith(":"):
            self._loose = _LOOSE
            return True
        if EXCEPTION.match(line):  # Under a logger's line, but not under another exception.
            is_first = len(self.lines) <= 2 and not EXCEPTION.match(self.lines[0])
            return is_first and not self._has_frames
        self._loose -= 1
        return self._loose >= 0 and not (is_entry(line) or error_in(line) or OPENING.search(line))


def read(lines: list[str]) -> tuple[tuple[str, ...], str | None]:
    """The root cause and the last exception, if it has any, and the innermost own frame."""
    is_python = any(PYTHON in line or line.startswith('  File "') for line in lines)
    raised, places = _of_python(lines) if is_python else _of_others(lines)
    ends = dict.fromkeys(
        _PACKAGE.sub("", each).removesuffix(" {") for each in raised[:1] + raised[-1:]
    )
    return tuple(ends), next(filter(None, places), None)


def _of_python(lines: list[str]) -> tuple[list[str], list[str | None]]:
    """Both from the root cause outward."""
    raised: list[str] = []
    places: list[str | None] = []
    place, depth = None, None
    for line in lines:
        words = line.lstrip(" |>")
        if words.startswith('File "'):
            place, depth = own_place(line) or place, len(line) - len(words)
        elif depth is not None and words and len(line) - len(words) < depth:
            if "ExceptionGroup: " not in words:  # Those in it tell more.
                raised.append(words)
                places.append(place)
                place = None
            depth = None
    return raised, [*places, place]


def _of_others(lines: list[str]) -> tuple[list[str], list[str | None]]:
    raised: list[str] = []
    places: list[str | None] = [None]
    for number, line in enumerate(lines):
        if found := _CAUSE.match(line) or (not raised and EXCEPTION.match(line)):
            raised.insert(0, found[1])
            places.insert(0, None)
        elif (
            number == 0
            and len(lines) > 1
            and lines[1].lstrip().startswith("at ")
            and (found := _NAMED.search(line))
        ):
            raised.append(found[0])
        elif number == 0 and "panicked at " in line:
            is_below = line.endswith(":") and len(lines) > 1
            raised.append("panic: " + (lines[1] if is_below else line.partition("panicked at ")[2]))
        places[0] = places[0] or own_place(line)
    return raised, places


def own_place(line: str) -> str | None:
    if not (frame := _FRAME.match(line)) or _is_library(line[:300]):
        return None
    return place_of(*filter(None, frame.groups()))


@lru_cache(1000)
def _is_library(frame: str) -> bool:
    return _LIBRARY.search(frame) is not None


def place_of(path: str, number: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2] + f":{number}"


def thinned(lines: list[str]) -> list[str]:
    """With one line in the place of each run of a library's frames."""
    kept: list[str] = []
    in_library = False
    for line in lines:
        if _FRAME.match(line) or line.lstrip().startswith("at "):
            in_library = _is_library(line[:300])
        elif (
            not line.startswith("    ") or _CAUSE.match(line) or EXCEPTION.match(line.lstrip(" |"))
        ):
            in_library = False
        if not in_library:
            kept.append(line)
        elif kept[-1:] != ["  …"]:
            kept.append("  …")
    return kept
