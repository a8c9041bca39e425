"""The programs that tests run: a few that every test has, and the machine's own on request."""

import os
import shutil
import sys

import pytest

MACHINE_PATH = os.pathsep.join([*os.get_exec_path(), "/usr/sbin"])
# What CONTRIBUTING.md asks for, and what the tests' and git's shell scripts use.
BASIC = """git make bash sh basename cat chmod cp cut date dirname echo env expr false find grep
head ln ls mkdir mv printf rm sed sleep sort tail tee touch tr true uname wc xargs"""


def link_basic_programs(folder):
    """Fills the one folder that is on the tests' PATH. On Windows it stays empty."""
    if sys.platform == "win32":
        return
    for name in BASIC.split():
        if path := shutil.which(name, path=MACHINE_PATH):
            (folder / name).symlink_to(path)
    (folder / "python3").symlink_to(os.path.realpath(sys.executable))


def windows_variables(home):
    """What a process needs there beside `HOME` and XDG's variables, which Windows ignores."""
    if sys.platform != "win32":
        return {}
    needed = ("SYSTEMROOT", "TEMP", "WINE", "_AMBIENT_")
    kept = {name: value for name, value in os.environ.items() if name.startswith(needed)}
    return kept | {"USERPROFILE": str(home)}


def installed(*names: str) -> str | None:
    """The path of the first that the machine has.

    It may run others, so the rest of the test has the machine's PATH.
    """
    os.environ["PATH"] = MACHINE_PATH
    return next(filter(None, map(shutil.which, names)), None)


def program(*names: str) -> str:
    """As `installed`, but without one the test skips, or in CI fails."""
    if path := installed(*names):
        return path
    reason = f"{' or '.join(names)} is not installed"
    if os.environ.get("AMBIENT_REQUIRE_PROGRAMS") == "1":
        pytest.fail(f"{reason}, and AMBIENT_REQUIRE_PROGRAMS=1 allows no skip", pytrace=False)
    pytest.skip(reason)
