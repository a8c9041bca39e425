"""What a caller tells of its environment. No other variable is sent on."""

import os
import zlib

_ENDINGS = ("PATH", "PATHEXT", "HOME", "_DIR", "_ROOT", "_VERSION", "_PREFIX", "_TOOLCHAIN")
_NAMES = (
    *("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "USERPROFILE", "PYTEST_ADDOPTS", "APPDATA"),
    *("GOTOOLCHAIN", "GOENV", "GOWORK", "GOROOT"),
)
_GIT_VARIABLES = (
    *("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_CONFIG_PARAMETERS"),
    "GIT_ATTR_NOSYSTEM",
)
# Editors and sandboxes give these to some of their processes, which should still share a daemon.
_IDLE_SETTINGS = ("credential.", "http.", "user.", "gpg.", "commit.", "core.pager", "core.editor")


def program_environ() -> dict[str, str]:
    """The variables that say which programs and packages a command gets."""
    return {
        name: os.environ[name]
        for name in os.environ
        if name.endswith(_ENDINGS) or name.startswith("PYTHON") or name in _NAMES
    }


def git_checksum() -> int:
    """Of the variables that bear on what git shows. A value may be a secret, so none is sent."""
    found = []
    for name, value in os.environ.items():
        if name.startswith("GIT_CONFIG_KEY_"):
            if not value.lower().startswith(_IDLE_SETTINGS):
                found.append((value, os.environ.get(name.replace("KEY", "VALUE"), "")))
        elif name in _GIT_VARIABLES:
            found.append((name, value))
    return zlib.crc32(ascii(sorted(found)).encode())
