"""Jest, Vitest, Mocha and `node --test`."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from ambient_awareness.coding.test_runs.outputs.result import Outline, Result, counts

_TICKED = re.compile(r" +[✓✔√] (.+?)(?: \([\d.]+ ?m?s\))?")


def jest(lines: Sequence[str]) -> Iterator[Result]:
    result, outline, file, broken, suites = Result("jest"), Outline(), "", set(), None
    for line in lines:
        if found := re.match(r" ?(?:FAIL|PASS) +(.+?)(?: \([\d.]+ m?s.*\))?$", line):
            file, outline = found[1], Outline()
        elif line == "  ● Test suite failed to run":
            broken.add(file)
            if file:
                result.failing.append(file)
        elif found := re.fullmatch(r"  ● (\S.*)", line):
            if found[1] != "Console":
                result.failing.append(found[1].replace(" › ", " "))  # noqa: RUF001
        elif found := _TICKED.fullmatch(line):
            result.passing.append(outline.add(line, found[1]))
        elif line.startswith("Test Suites: "):
            suites = counts(line)
        elif re.fullmatch(r"Tests: +(\d+ [a-z]+, )*\d+ total", line):
            told, files = counts(line), suites or Counter[str]()
            failed = max(told["failed"] + len(broken), files["failed"])
            result.is_partial = "of" in files or bool(broken)
            result.is_cut = suites is None  # Only that line counts a file that did not load.
            yield result.end(told["passed"], failed, told["skipped"] + told["todo"])
            result, broken, suites = Result("jest"), set(), None
        else:
            outline.add(line, line.strip())
    yield result


_VITEST_FAILURE = re.compile(r" FAIL  (?:\|[^|]+\| | \S+  )?(\S.*?)(?: > (.+)|( \[ .+ \]))")
_VITEST_PASS = re.compile(r" ✓ (?:\|[^|]+\| | \S+  )?(\S+) > (.+?)(?: [\d.]+m?s)?")


def vitest(lines: Sequence[str]) -> Iterator[Result]:
    result, broken, files = Result("vitest"), 0, 0
    for number, line in enumerate(lines):
        if found := _VITEST_FAILURE.fullmatch(line):
            result.failing.append(f"{found[1]}::{found[2]}" if found[2] else found[1])
            broken += bool(found[3])
        elif found := _VITEST_PASS.fullmatch(line):
            result.passing.append(f"{found[1]}::{found[2]}")
        elif line.startswith(" Test Files  "):
            files = counts(line)["failed"]
        elif re.fullmatch(r" +Tests  (no tests|\d+ [a-z]+( \| \d+ [a-z ]+)* \(\d+\))", line):
            told = counts(line)
            # An error outside any test fails the run.
            after = (each for each in lines[number + 1 : number + 3] if " Errors  " in each)
            errors = sum(n for each in after for w, n in counts(each).items() if "error" in w)
            result.is_partial = bool(broken)
            failed = max(told["failed"] + broken, files) + errors
            result.is_cut = not (number and lines[number - 1].startswith(" Test Files  "))
            yield result.end(told["passed"], failed, told["skipped"] + told["todo"])
            result, broken, files = Result("vitest"), 0, 0
    yield result


def mocha(lines: Sequence[str]) -> Iterator[Result]:
    """The counts come before the failures, each of which has a title of several lines."""
    result, outline = Result("mocha"), Outline()
    title: list[str] = []
    ticked: list[str] = []
    for line in lines:
        if found := re.fullmatch(r"  (\d{1,9}) passing \(\d+\w+\)", line):
            if result.succeeded is not None:
                yield result
            result, ticked = Result("mocha", passing=ticked).end(int(found[1]), 0), []
        elif (found := re.fullmatch(r"  (\d{1,9}) failing", line)) and result.succeeded:
            result.end(result.passed, int(found[1]))
        elif (found := re.fullmatch(r"  (\d{1,9}) pending", line)) and result.succeeded:
            result.skipped = int(found[1])
        elif title or (result.failed and line.startswith(f"  {len(result.failing) + 1}) ")):
            title.append(line.strip() if title else line.partition(") ")[2])
            if line.endswith(":"):
                result.failing.append(" ".join(title)[:-1])
            if line.endswith(":") or len(title) > 10:
                title = []
        elif found := _TICKED.fullmatch(line):
            ticked.append(outline.add(line, found[1]))
        else:
            outline.add(line, line.strip())
    yield result


_TAP_POINT = re.compile(r" *(not )?ok \d+ - (.+?)( # (?:SKIP|TODO).*)?")
_SPEC_POINT = re.compile(r" *(?:(✖)|✔) (.+) \([\d.]+ms\)( # .*)?")
_NODE_SKIPPED = re.compile(r"[#ℹ] (?:skipped|todo) (\d{1,9})")  # noqa: RUF001
_NODE_COUNT = re.compile(r"[#ℹ] (pass|fail|cancelled) (\d{1,9})")  # noqa: RUF001


def node(lines: Sequence[str]) -> Iterator[Result]:
    """In TAP or in its `spec` form. A test goes by its own name, without those of its suites."""
    result, told, parents, is_recap = Result("node"), {}, set(), False
    for line in lines:
        if line == "✖ failing tests:":
            is_recap = True  # It follows the counts, so it is of the result that they ended.
        elif is_recap and line.startswith(("▶", "✔", "TAP version")):
            is_recap = False
        if found := _NODE_SKIPPED.fullmatch(line):
            result.skipped += int(found[1])
        elif found := _NODE_COUNT.fullmatch(line):
            if found[1] == "pass" and result.succeeded is not None:
                yield result
                result = Result("node")
            told[found[1]] = int(found[2])
            if found[1] == "cancelled" and len(told) == 3:
                result.end(told["pass"], told["fail"] + told["cancelled"])
                told, is_recap = {}, False
        elif found := _TAP_POINT.fullmatch(line) or _SPEC_POINT.fullmatch(line):
            if result.succeeded is not None and not is_recap:
                yield result
                result = Result("node")
            if not found[3] and (is_recap or found[2] not in parents):
                result.name(re.sub(r"\\([#\\])", r"\1", found[2]), has_passed=not found[1])
        elif line.lstrip().startswith("▶ "):
            parents.add(line.lstrip()[2:])
        elif line.strip() == "failureType: 'subtestsFailed'" and result.failing:
            result.failing.pop()
    yield result
