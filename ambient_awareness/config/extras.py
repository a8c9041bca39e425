"""Saying what to install when an optional part is used without its extra, or with too old a one."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_FRAMEWORKS = ("langchain", "openai-agents", "pydantic-ai")
_INJECT = "use `aware.inject(messages)` around each call of the model, which needs no framework"
# By the file that each leaves in a tool's environment, which the user's `pip` does not reach.
_TOOL_INSTALLERS = {
    "uv-receipt.toml": "uv tool install",
    "pipx_metadata.json": "pipx install --force",
}


class MissingExtra(ImportError):
    """An optional dependency is not installed, or is too old. The message says how to get it."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports of an extra's libraries in this."""
    # An old framework may import well, and then fail in the middle of a run.
    if extra in _FRAMEWORKS and (reason := too_old(extra)):
        raise MissingExtra(reason)
    try:
        yield
    except ImportError as error:
        if reason := too_old(extra):
            raise MissingExtra(reason) from None
        if not isinstance(error, ModuleNotFoundError):
            raise
        raise MissingExtra(
            f"this needs {error.name}, from the {extra!r} extra: {how_to_install(extra)}"
        ) from None


def too_old(extra: str) -> str | None:
    """What to tell the user if one of this extra's packages is installed, but below its floor."""
    from packaging.version import InvalidVersion, Version

    for package, floor in _floors().get(extra, {}).items():
        found = _installed(package)
        with suppress(InvalidVersion):
            if found and Version(Version(found).base_version) < Version(floor):
                advice = f"upgrade it, or {_INJECT}" if extra in _FRAMEWORKS else None
                return (
                    f"this needs {package} {floor} or newer, and {found} is installed: "
                    f"{advice or how_to_install(extra)}"
                )
    return None


def how_to_install(extra: str) -> str:
    """From a clone, as the package's name alone would not fetch this project."""
    command, extras = "pip install", {extra}
    for marker, installer in _TOOL_INSTALLERS.items():
        if os.path.exists(os.path.join(sys.prefix, marker)):
            command = installer
            # It replaces the whole installation, so the extras that are there are named again.
            extras |= {name for name, needs in _floors().items() if all(map(_installed, needs))}
    return f"in a clone of ambient-awareness, run {command} '.[{','.join(sorted(extras))}]'"


def _floors() -> dict[str, dict[str, str]]:
    """By extra and package. They come from our metadata, so `setup.cfg` is their one place."""
    from importlib import metadata

    from packaging.requirements import Requirement

    floors: dict[str, dict[str, str]] = {}
    with suppress(metadata.PackageNotFoundError):  # A host may have copied our sources.
        for each in map(Requirement, metadata.requires("ambient-awareness") or ()):
            if extra := re.search(r'extra == "(.+?)"', str(each.marker)):
                least = (part.version for part in each.specifier if part.operator == ">=")
                floors.setdefault(extra[1], {})[each.name] = next(least, "0")
    return floors


def _installed(package: str) -> str | None:
    from importlib import metadata

    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None
