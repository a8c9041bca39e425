"""A checkout's changed files, each with its state, in the order in which they matter."""

import re
from functools import lru_cache
from typing import NamedTuple

from ambient_awareness.events.git import KIND_LISTS, PATH_LISTS, Checkout, Paths
from ambient_awareness.renderers.escaping import path_end
from ambient_awareness.state.workspace.litter import is_litter

_STATES = (
    *("conflicted", "conflict markers staged"),
    *("staged, deleted", "staged, renamed", "staged, new", "staged"),
    *("deleted", "new", "modified", "possibly modified", "untracked"),
)
_MANIFEST = re.compile(
    r"""
    .+\.lock | .+\.lockb | .+\.lockfile | .+[-.]lock\.(json|ya?ml|hcl) | npm-shrinkwrap\.json
    | pyproject\.toml | setup\.(py|cfg) | Pipfile | pylock(\..+)?\.toml | environment\.ya?ml
    | (.+[-_])?(requirements|constraints)([-_.].+)?\.(txt|in)
    | package\.json | pnpm-workspace\.yaml | deno\.jsonc? | Cargo\.toml | go\.(mod|sum|work)
    | pom\.xml | (build|settings)\.gradle(\.kts)? | libs\.versions\.toml | build\.sbt
    | Gemfile | .+\.gemspec | composer\.json | mix\.exs | pubspec\.yaml | Podfile
    | Package\.(swift|resolved) | .+\.[cf]sproj | vcpkg\.json | conanfile\.(txt|py)
    """,
    re.VERBOSE,
)
_CONFLICT, _DEPENDENCIES, _ORDINARY, _LITTER = range(4)


class ChangedPath(NamedTuple):
    state: str
    path: str
    old_path: str | None = None

    def name(self, limit: int) -> str:
        old = f"{path_end(self.old_path, limit)} -> " if self.old_path else ""
        return old + path_end(self.path, limit)


class Changes(NamedTuple):
    listed: tuple[ChangedPath, ...]  # The last `litter` of them are litter.
    litter: int
    unlisted: int


def changes_of(checkout: Checkout) -> Changes:
    """A file that is staged and was then changed again is there twice."""
    renamed = checkout.details.renamed if checkout.details else ()
    return _changes(renamed, *(getattr(checkout, name) for name in PATH_LISTS + KIND_LISTS))


@lru_cache(maxsize=8)  # The line is rendered anew after each burst of events.
def _changes(renamed: tuple[tuple[str, str], ...], *lists: Paths) -> Changes:
    conflicted, staged, modified, untracked, added, removed, deleted, marked, unsure = (
        set(paths.listed) for paths in lists
    )
    unmarked = staged - marked
    sources = {new: old for old, new in renamed if old in staged and new in unmarked}
    plain = unmarked - sources.keys() - set(sources.values())
    intended = (modified - deleted) & added - (staged - removed)  # by `git add -N`
    groups = (
        *(conflicted, staged & marked),
        *(plain & removed, sources, plain & added - removed, plain - added - removed),
        *(modified & deleted, intended, modified - deleted - intended - unsure),
        *((modified & unsure) - intended, untracked),
    )
    ranked = sorted(
        (_rank(state, path), place, path)
        for place, (state, paths) in enumerate(zip(_STATES, groups, strict=True))
        for path in paths
    )
    return Changes(
        tuple(
            ChangedPath(_STATES[place], path, sources[path] if groups[place] is sources else None)
            for _, place, path in ranked
        ),
        litter=sum(rank == _LITTER for rank, _, _ in ranked),
        unlisted=sum(paths.count - len(paths.listed) for paths in lists[: len(PATH_LISTS)]),
    )


def _rank(state: str, path: str) -> int:
    if state.startswith("conflict"):
        return _CONFLICT
    if state == "untracked" and is_litter(path):
        return _LITTER
    return _DEPENDENCIES if is_manifest(path) else _ORDINARY


def is_manifest(path: str) -> bool:
    """Whether it says or locks what a project depends on."""
    return _MANIFEST.fullmatch(path.rpartition("/")[2]) is not None
