"""Finding the real programs that some tests run."""

import os
import shutil

import pytest


def program(*names: str) -> str:
    """The path of the first that is installed. Without one the test skips, or in CI fails."""
    for name in names:
        if path := shutil.which(name) or shutil.which(name, path="/usr/sbin"):
            return path
    reason = f"{' or '.join(names)} is not installed"
    if os.environ.get("AMBIENT_REQUIRE_PROGRAMS") == "1":
        pytest.fail(f"{reason}, and AMBIENT_REQUIRE_PROGRAMS=1 allows no skip", pytrace=False)
    pytest.skip(reason)
