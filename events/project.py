"""What a workspace can run, and what is wrong with its environment.

A `folder` is a part of the workspace, like `web`, and is empty for the top.
"""

from typing import Literal

from ambient_awareness.events.base import Record, WorkspaceReport
from ambient_awareness.events.fields import Count

Purpose = Literal["test", "lint", "types", "build", "dev"]


class Command(Record):
    purpose: Purpose
    text: str
    folder: str = ""


class Mismatch(Record):
    """A package whose installed version is not one that the project allows."""

    name: str
    installed: str
    needs: str


class Packages(Record):
    """Declared packages against installed ones. The lists hold the first of their counts."""

    declared: Count = 0
    whole: bool = True  # Whether every declaration could be checked.
    lacks: tuple[str, ...] = ()
    lacks_count: Count = 0
    mismatched: tuple[Mismatch, ...] = ()
    mismatched_count: Count = 0
    stale_lock: str | None = None  # A lock file whose versions are not the installed ones.
    lock_is_newer: bool = False
    install: str | None = None  # The command that mends all this.


class Runtime(Record):
    """An interpreter or a toolchain. `None` is unknown, or does not apply."""

    name: str
    folder: str = ""
    version: str | None = None
    fault: Literal["not on PATH", "not installed", "broken"] | None = None
    needs: str | None = None  # What the project asks for, when this is not it.
    environment: str | None = None  # Python's virtual or conda environment.
    active: bool = True  # Whether PATH leads to that environment.
    has: tuple[str, ...] = ()  # Of pytest and pip, whether declared or not.
    has_not: tuple[str, ...] = ()
    packages: Packages | None = None
    unknown: str | None = None  # Why the one on PATH may not be the project's.


class ProjectStatus(WorkspaceReport):
    """`is_project` is false where nothing is declared, so that it only tells what is on PATH."""

    is_project: bool = True
    commands: tuple[Command, ...] = ()
    managers: tuple[str, ...] = ()
    runtimes: tuple[Runtime, ...] = ()
    needed_tools: tuple[str, ...] = ()  # Not on PATH, though the project uses them.
    absent_tools: tuple[str, ...] = ()  # Common ones that are not on PATH.
    unreadable: tuple[str, ...] = ()
    unread_folders: Count = 0  # Those with a manifest, beyond the cap.
