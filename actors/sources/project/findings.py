"""What the reader of one ecosystem returns for one folder."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ambient_awareness.events.workspace import Mismatch, Packages, Purpose, Runtime

MAX_LISTED = 200
MAX_CHECKED = 5000

# The usual names of targets and scripts, the best first.
USUAL_NAMES: dict[Purpose, tuple[str, ...]] = {
    "test": ("test", "tests", "test:unit", "test-unit", "unit", "pytest"),
    "lint": ("lint", "check", "style", "flake8"),
    "types": ("typecheck", "type-check", "check-types", "test:types", "typing", "mypy"),
    "build": ("build",),
    "dev": ("dev", "start", "serve", "run"),
}

Commands = dict[Purpose, str]


@dataclass
class Findings:
    """`tools` must be on PATH for the commands and the install to work."""

    commands: Commands = field(default_factory=dict)
    member_commands: dict[Path, Commands] = field(default_factory=dict)
    runtime: Runtime | None = None
    manager: str | None = None
    tools: list[str] = field(default_factory=list)


def commands_among(names: Collection[str], runner: str) -> Commands:
    found = {purpose: [n for n in usual if n in names] for purpose, usual in USUAL_NAMES.items()}
    return {purpose: f"{runner} {each[0]}" for purpose, each in found.items() if each}


def summarise(
    declared: int, whole: bool, lacks: Iterable[str], mismatched: Mapping[str, tuple[str, str]]
) -> Packages:
    """`mismatched` has each package's installed version, and the range that it is outside."""
    names = list(lacks)
    return Packages(
        declared=declared,
        whole=whole,
        lacks=tuple(name[:100] for name in names[:MAX_LISTED]),
        lacks_count=len(names),
        mismatched=tuple(
            Mismatch(name=name[:100], installed=installed[:40], needs=needs[:60])
            for name, (installed, needs) in list(mismatched.items())[:MAX_LISTED]
        ),
        mismatched_count=len(mismatched),
    )
