"""The settings that git takes from the environment, which win over those in any file."""

import os
import shlex
from collections.abc import Iterator

from ambient_awareness.actors.sources.worktree.config_file import Setting
from ambient_awareness.actors.sources.worktree.errors import NeedsGit


def settings_in_environment() -> list[Setting]:
    """`GIT_CONFIG_COUNT` with its keys and values, and then what `git -c` hands to a program."""
    try:
        return [(_key(key), os.fsencode(value)) for key, value in _pairs()]
    except (KeyError, ValueError):
        raise NeedsGit("the GIT_CONFIG_ variables cannot be parsed") from None


def _pairs() -> Iterator[tuple[str, str]]:
    for number in range(int(os.environ.get("GIT_CONFIG_COUNT") or 0)):
        yield os.environ[f"GIT_CONFIG_KEY_{number}"], os.environ[f"GIT_CONFIG_VALUE_{number}"]
    # `'key'=` has no value, which means true, while `'key'=''` has an empty one.
    words = f"{os.environ.get('GIT_CONFIG_PARAMETERS', '')} ".replace("'= ", "' ")
    for word in shlex.split(words):
        key, equals, value = word.partition("=")
        yield key, value if equals else "true"


def _key(key: str) -> bytes:
    section, *middle, name = os.fsencode(key).split(b".")
    return b".".join((section.lower(), *middle, name.lower()))
