"""The errors of builds and test watchers, which last until a round of their tool lacks them."""

import re
from pathlib import PurePath

from ambient_awareness.actors.sources.logs.found import Found
from ambient_awareness.actors.sources.logs.plain import is_entry
from ambient_awareness.actors.sources.logs.traces import place_of
from ambient_awareness.events.evidence import MAX_KINDS

_OPENING = re.compile(
    r"(?P<tsc>(?:\S+(?:\(\d+,\d+\):|:\d+:\d+ -) )?error TS\d+: )"
    r"|(?P<vite>.{0,20}\[vite\] (?:\(\w+\) )?(?:Internal server|Pre-transform) error: )"
    r"|(?P<browser>.{0,20}\[vite\] \(client\) \[Unhandled (?:error|rejection)\] )"
    r"|(?P<rustc>error\[E\d+\]: )"
    r"|(?P<vitest> FAIL  (?=\S.* (?:> |\[ )))"
    r"|(?P<jest>  ● (?!Console$))"
    r"|(?P<pytest>_{3,}+ (?=\S.* _{3})|(?:FAILED|ERROR) (?=\S+\.py\b(?:::| - |$)))"
)
_END = re.compile(
    r"(?P<tsc>.{0,20}Found (?:0|(?P<some>\d+)) errors?\b)"
    r"|(?P<vite>.{0,20}(?:\[vite\] (?:\(\w+\) )?(?P<update>hmr update|page reload)"
    r"|\[vite\] server restarted|VITE v\S+ +ready))"
    r"|(?P<rustc>error: (?:could not compile|aborting due to)| +Finished \S+ )"
    r"|(?P<vitest> +Duration  \S+ \(| \w+  (?:Tests failed\. Watching|Waiting) for file)"
    r"|(?P<jest>Ran all test suites)"
    r"|(?P<pytest>(?:=+ )?\d+ (?:passed|failed|errors?)\b.* in [\d.]+s)"
)
_FILE_RUN = re.compile(r" ?(PASS|FAIL|✓|\u276f) +(?:\|\S+ )?(\S+\.\w+)(?: \(| +\d|$)")
_REMOVED = re.compile(r"Test removed\.\.\. \[ (\S+) \]")
_PAST = re.compile(
    r"⎯|Test Suites: | RUNS |={3,} |.{0,20}(?:\[vite\]|File change detected)|warning: "
)
_PLACE = re.compile(r"(?<![^\s(\"])([^\s(:\"]+\.[a-z]{1,6})[:(](\d+)[:,]")
_IMPORT = re.compile(r'Failed to resolve import "([^"]+)" from "([^"]+)"')
_LIBRARY = re.compile(r"node_modules|-packages|node:|/lib/python")
_ROUND_HINTS = (
    *(b"found ", b"vite", b"finished", b"ran all", b"duration", b"waiting for", b"pass"),
    *(b"test removed", "✓".encode(), "\u276f".encode()),
)


class Report:
    """The lines of one error of a tool, as far as they have come."""

    def __init__(self, opening: re.Match[str], file: str) -> None:
        self.lines, self._opening, self._file = [opening.string], opening, file
        self.tool = opening.lastgroup or ""

    def takes(self, line: str) -> bool:
        if any(each.match(line) for each in (_OPENING, _END, _PAST)):
            return False
        if self.tool == "vitest" or self.lines[0].startswith("_"):
            return True  # Up to the rule that these draw under it.
        is_code = re.match(r"\s|\d+ |$|help: |note: |\.\.\.|\S+ ERROR: |\[[A-Z_]+\] |─+╯", line)
        is_entry_now = line[:4].isdigit() and is_entry(line)
        return bool(is_code) and not (is_entry_now or _FILE_RUN.match(line))

    def found(self) -> Found:
        first, tool, file = self.lines[0], self.tool, self._file
        words = first[self._opening.end() :].rstrip("_ ")
        below = [each.strip() for each in self.lines[1:] if each.strip()]
        places = [
            place_of(*found.groups())
            for line in self.lines
            if (found := _PLACE.search(line, 0, 500)) and not _LIBRARY.search(line)
        ]
        if tool in ("tsc", "rustc"):
            code = re.findall(r"TS\d+|E\d+", self._opening[0])[-1]
            words = f"{code}: {words}"
        elif tool == "vite":
            words = _cause(words, below)
        elif tool == "vitest":
            file, _, name = words.partition(" > ")
            why = _cause("".join(below[:1]), below[1:])
            words = f"{name or file.partition(' ')[0]} fails: {why}"
        elif tool == "jest":
            values = [each for each in below if each.startswith(("Expected", "Received"))]
            words = f"{words} fails: {', '.join(values[:2] or below[:1])}"
        elif tool == "pytest":
            name, _, why = words.partition(" - ")
            why = next((each[1:].strip() for each in below if each.startswith("E  ")), why)
            words, places = f"{name.rpartition('::')[2]} fails: {why}", places[-1:]
        file = file.partition(" ")[0] if tool in ("vitest", "jest") else ""
        if tool == "vite" and (missing := _IMPORT.match(words)):  # Making that file also mends it.
            file = f"{PurePath(missing[2]).name} {PurePath(missing[1]).stem}"
        elif tool == "vite" and places:
            file = places[0].rpartition(":")[0]
        elif tool == "browser":  # Vite only passes it on, and no update shows that it is gone.
            tool = ""
        return Found((words.rstrip(": "),), next(iter(places), None), self.lines, tool, file)


class Rounds:
    """Which errors stand. A watcher's round may run only some files, and ends only theirs."""

    def __init__(self) -> None:
        self._standing: dict[str, tuple[str, str]] = {}  # The tool and the file of each id.
        self._seen: set[str] = set()  # In this round.
        self._files: dict[
            str, bool
        ] = {}  # Whether each was run anew. Vitest also lists old failures.
        self._file = ""
        # Vite names the components that an edit has reloaded, which need not be the edited file.
        self._updated: set[str] = set()
        self._updated_before: dict[str, set[str]] = {}  # Each standing error.
        self._has_sections = False  # Then pytest's summary only repeats them.
        self._has_timings = False
        self.over: set[str] = set()

    @property
    def hints(self) -> tuple[bytes, ...]:
        return _ROUND_HINTS if self._standing or self.over else (b"[vite]",)

    def opens(self, line: str) -> Report | None:
        opening = _OPENING.match(line)
        return opening and Report(opening, self._file)

    def follows(self, line: str) -> bool:
        """Take note of a line that tells how a round goes, and say whether it was one."""
        if found := _FILE_RUN.match(line):
            self._file = found[2]
            if len(self._files) < 10_000:
                self._files[self._file] = found[1] in ("PASS", "✓")
        elif found := _REMOVED.match(line):
            for id in [id for id, each in self._standing.items() if each == ("vitest", found[1])]:
                self._end(id)
        elif found := _END.match(line):
            # Vitest ends its first round with both its timings and word that it waits.
            had_timings, self._has_timings = self._has_timings, " Duration " in found[0]
            if had_timings and found[0].endswith("for file"):
                return True
            if found["some"] and not any(self._tool_of(id) == "tsc" for id in self._seen):
                return True  # In a terminal, tsc 7 gives its count twice.
            if found["vite"]:
                self._updated = _scripts_in(line[found.end() :]) if found["update"] else set()
            for id, (tool, file) in list(self._standing.items()):
                if tool == "vite":  # Whose errors come again after its update.
                    is_gone = not (file and found["update"]) or _names(line[found.end() :], file)
                    is_gone |= set() < self._updated_before[id] <= self._updated
                else:
                    has_run = not (file and self._files) or self._files.get(file)
                    is_gone = bool(has_run) and id not in self._seen
                if tool == found.lastgroup and is_gone:
                    self._end(id)
            self._seen = {id for id in self._seen if self._tool_of(id) not in (found.lastgroup, "")}
            self._files, self._has_sections = {}, False
        return bool(found)

    def is_summary(self, found: Found) -> bool:
        is_section = found.lines[0].startswith("_")
        self._has_sections |= is_section
        return found.tool == "pytest" and self._has_sections and not is_section

    def add(self, id: str, found: Found) -> None:
        self.over.discard(id)
        if id in self._standing or len(self._standing) < 10 * MAX_KINDS:
            # Vite tells of an error twice, and may give its file only once.
            self._standing[id] = found.tool, found.file or self._standing.get(id, ("", ""))[1]
            self._updated_before[id] = self._updated
            self._seen.add(id)
            if found.file in self._files:
                self._files[found.file] = True

    def _end(self, id: str) -> None:
        del self._standing[id], self._updated_before[id]
        self.over.add(id)

    def _tool_of(self, id: str) -> str:
        return self._standing.get(id, ("", ""))[0]


def _cause(words: str, below: list[str]) -> str:
    """Those of esbuild or Oxc are below the words that a transform has failed."""
    found = words.endswith(":") and re.search(r"(?: ERROR:|^\[[A-Z_]+\]) (.+)", "".join(below[:1]))
    return found[1] if found else words


def _scripts_in(update: str) -> set[str]:
    """Tailwind's style sheet is updated at every edit."""
    return {each for each in re.findall(r" (/[^\s,?]+)", update) if not each.endswith("css")}


def _names(update: str, files: str) -> bool:
    paths = [PurePath(each.partition("?")[0]) for each in re.split(r"[\s,]+", update)]
    return any({each.name, each.stem} & set(files.split()) for each in paths)
