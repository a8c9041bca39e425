"""What pytest's cache shows of its latest run.

Every run writes `nodeids` as it ends. `lastfailed` has each test that failed the last time that
it ran, and is written only when that changes. Neither says which tests ran, or that any passed.
"""

import os
import re
from functools import cache
from os.path import join

import orjson

from ambient_awareness.actors.sources.tests.names import bounded
from ambient_awareness.actors.sources.worktree.safe_open import open_regular, read_optional
from ambient_awareness.events import TestsRan

FILES = ("v/cache/nodeids", "v/cache/lastfailed")
_MAX_BYTES = 16 << 20
_LONGEST_RUN = 1800
# What may make tests whose names are not in the file: a statement at its top, or these words.
_MAKES_TESTS = re.compile(
    r"^(for |[\w.]+\()|import \*|\b((globals|locals|vars|setattr|exec|scenarios)\(|metaclass)",
    re.MULTILINE,
)


def read_cache(top: str, project: str, path: str) -> TestsRan | None:
    """`None` when there is none, or it is broken or half written."""
    nodeids, lastfailed = (_stat(join(top, path, name)) for name in FILES)
    if not (times := [each.st_mtime for each in (nodeids, lastfailed) if each]):
        return None
    ended = max(times)
    try:
        recorded = _failures(join(top, path, FILES[1])) if lastfailed else []
    except (OSError, ValueError):
        return None
    names = _still_there(join(top, project), recorded)
    is_rewritten = lastfailed is not None and ended - lastfailed.st_mtime < 0.1
    made = _stat(join(top, path, "v"))
    return TestsRan(
        workspace=top,
        folder=project,
        runner="pytest",
        evidence="cache",
        began=_began(nodeids, made, ended),
        ended=ended,
        failing=bounded(names) if is_rewritten else (),
        on_record=bounded(names),
        on_record_count=len(names),
        on_record_since=min(made.st_mtime, ended) if made else None,
    )


def _stat(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except OSError:
        return None


def _failures(path: str) -> list[str]:
    with open_regular(os.fsencode(path), follow=False) as file:
        recorded = orjson.loads(file.read(min(os.fstat(file.fileno()).st_size, _MAX_BYTES)))
    if not isinstance(recorded, dict):
        raise ValueError("not a JSON object")
    return list(recorded)


def _began(
    nodeids: os.stat_result | None, made: os.stat_result | None, ended: float
) -> float | None:
    """pytest reads `nodeids` as it starts, and Linux notes the first read after each write.

    So that file is never opened here. Where reads are not noted, the time is that of its making.
    """
    if nodeids and made and max(made.st_mtime + 0.1, ended - _LONGEST_RUN) < nodeids.st_atime:
        return nodeids.st_atime if nodeids.st_atime < nodeids.st_mtime else None
    return None


def _still_there(project: str, recorded: list[str]) -> list[str]:
    """pytest never forgets the failure of a test that was then removed or renamed."""

    @cache
    def source_of(path: str) -> str:
        return read_optional(os.fsencode(join(project, path))).decode(errors="replace")

    @cache
    def words_of(path: str) -> frozenset[str] | None:
        source = source_of(path)
        is_unsure = not source or _MAKES_TESTS.search(source)
        return None if is_unsure else frozenset(re.findall(r"\w+", source))

    def is_there(nodeid: str) -> bool:
        path, *names = nodeid.partition("[")[0].split("::")
        if not os.path.exists(join(project, nodeid.partition("::")[0])):
            return False
        if not (path.endswith(".py") and names and names[0].lower().startswith("test")):
            return True  # A whole file, a doctest or a plug-in's item.
        if (words := words_of(path)) is None:
            return True
        is_plain = re.search(
            rf"class {re.escape(names[0])}(:|\([\w.]*\bTestCase\))", source_of(path)
        )
        return all(_may_be_from(words, name) for name in (names if is_plain else names[:1]))

    return [*filter(is_there, recorded[:2000]), *recorded[2000:]]


def _may_be_from(words: frozenset[str], name: str) -> bool:
    """A decorator such as `parameterized.expand` makes `test_add_0` of `test_add`."""
    stems = (name[: found.start()] for found in re.finditer(r"_|\W|$", name[:200]))
    return any(stem in words for stem in stems if stem.lower() != "test" or stem == name)
