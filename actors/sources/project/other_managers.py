"""Signs that something which we do not follow installs a project's packages or picks its runtime.

What such a manager decides is unknown. The defaults, pip, npm and PATH, do not stand in for it.
"""

import os
import re
from pathlib import Path

from ambient_awareness.actors.sources.project.disk import Disk
from ambient_awareness.actors.sources.project.programs import Program
from ambient_awareness.events.masking import safe_text
from ambient_awareness.events.workspace import Runtime

LOCKS = {
    "python": {
        "uv.lock": "uv",
        "poetry.lock": "poetry",
        "pdm.lock": "pdm",
        "Pipfile.lock": "pipenv",
    },
    "node": {
        "pnpm-lock.yaml": "pnpm",
        "yarn.lock": "yarn",
        "bun.lock": "bun",
        "bun.lockb": "bun",
        "npm-shrinkwrap.json": "npm",
        "package-lock.json": "npm",
    },
}
_LOCK = re.compile(r"(?:\w.*[.-]|py)lock(?:b|(?:\.\w+)?\.(?:json|ya?ml|toml))?")
# Any other lock file counts if its name or its start speaks of the language's packages, so a
# manager that we have never heard of does too.
_PACKAGE_WORDS = {
    "python": rb"^(?:pixi|conda|pylock)|python|pypi|\.whl|\w==\d",
    "node": rb"^(?:deno|vlt)|nodejs|node_modules|npm|sha512-",
}
_LOCK_START = 16 << 10
_OTHER_LANGUAGES = re.compile(
    r"(?:Cargo|Gemfile|composer|Podfile|pubspec|mix|Chart|packages|buf|dvc|mise|skills)[.-]lock.*"
    r"|.*\.py\.lock"  # That of one script.
)
# A file, and what it must say to count. These show a manager before it has written a lock.
_INSTALLERS = {
    "python": {
        "pixi.toml": "",
        "environment.yml": "",
        "environment.yaml": "",
        "hatch.toml": r"^\[envs\b",
        "pyproject.toml": r"^\[tool\.(?:pixi|rye|conda)\b",
    },
    "node": {
        "deno.json": "",
        "deno.jsonc": "",
        "bunfig.toml": "",
        "rush.json": "",
        "package.json": r'"packageManager"\s*:\s*"(?!(?:npm|pnpm|yarn|bun)\b)',
    },
}
_NAMES = {"node": "node|nodejs", "go": "go|golang", "java": "java|jdk|openjdk"}
_NAMED = r"\b(?:LANGUAGE)\b"
_SETS_VARIABLE = r"export (?!PATH\b)|(?!PATH=)\w+="
_ENTERS_VENV = r"(?:source|\.) \S*/bin/activate\b|layout[ _](?:python|pyenv|pipenv|poetry|uv)"
# A file, what it must say to count, and what is in the path of a program that its manager gave.
_CHOOSERS = (
    *((name, "", "/nix/") for name in ("flake.nix", "shell.nix", "devenv.nix", "devbox.json")),
    *((name, "", "/nix/") for name in ("default.nix", ".flox")),
    *((name, "", "/gnu/store/") for name in ("guix.scm", "manifest.scm")),
    *((name, _NAMED, "/.pixi/") for name in ("pixi.toml", "environment.yml", "environment.yaml")),
    *(
        (name, _NAMED, "/installs/")
        for name in (".tool-versions", "mise.toml", ".mise.toml", "mise.local.toml")
    ),
    (".config/mise.toml", _NAMED, "/installs/"),
    (".prototools", _NAMED, "/.proto/"),
    (".sdkmanrc", _NAMED, "/.sdkman/"),
    (".envrc", rf"^[ \t]*+(?!#|$|dotenv|watch_file|{_SETS_VARIABLE}|UNRELATED)", "/.direnv/"),
    (".npmrc", r"^use-(?:LANGUAGE)-version", "/pnpm/"),
    ("pnpm-workspace.yaml", r"(?i)^use(?:LANGUAGE)Version", "/pnpm/"),
)


def other_installer(disk: Disk, folder: Path, language: str) -> Path | None:
    """The file that shows one. A lock that we do follow, as near or nearer, settles it."""
    for each in disk.up_to_top(folder):
        if disk.first(each, *LOCKS[language]):
            return None
        for name in disk.matching(each, _is_other_lock):
            text = b"%b %b" % (os.fsencode(name), disk.start(each / name, _LOCK_START))
            if re.search(_PACKAGE_WORDS[language], text.lower()):
                return each / name
        for name, pattern in _INSTALLERS[language].items():
            if _says(disk, each / name, pattern):
                return each / name
    return None


def other_chooser(disk: Disk, folder: Path, language: str, program: Program | None) -> Path | None:
    """The file that picks the runtime, unless `program` evidently is its pick."""
    if program and (not program.path or program.path.is_relative_to(disk.top)):
        return None
    path = disk.real(program.path).as_posix() if program and program.path else ""
    names, unrelated = _NAMES.get(language, language), "$" if language == "python" else _ENTERS_VENV
    for each in disk.up_to_top(folder):
        for name, pattern, mark in _CHOOSERS:
            filled = pattern.replace("LANGUAGE", names).replace("UNRELATED", unrelated)
            if _says(disk, each / name, filled):
                is_loaded = disk.variable("DIRENV_DIR") == f"-{each}"
                return None if mark in path or is_loaded else each / name
    return None


def describe_runtime(
    disk: Disk, folder: Path, name: str, program: Program | None, version: str | None
) -> Runtime:
    """`version` is that of `program`. It stands only if that is the project's."""
    if sign := other_chooser(disk, folder, name, program):
        return Runtime(name=name, unknown=see(sign))
    if program is None:
        return Runtime(name=name, fault="not on PATH")
    if program.pinned:
        return Runtime(name=name, version=program.pinned, fault="not installed")
    return Runtime(name=name, version=version)


def see(sign: Path) -> str:
    """The reason that the line gives."""
    return safe_text(f"see {sign.name}", 60)


def _is_other_lock(name: str) -> bool:
    is_known = _OTHER_LANGUAGES.fullmatch(name) or any(name in each for each in LOCKS.values())
    return bool(_LOCK.fullmatch(name)) and not is_known


def _says(disk: Disk, file: Path, pattern: str) -> bool:
    """One that cannot be read may say anything, but a broken manifest is told of elsewhere."""
    if not disk.exists(file):
        return False
    if not pattern or re.search(pattern, disk.text(file), re.MULTILINE):
        return True
    return file in disk.unreadable and file.name not in ("package.json", "pyproject.toml")
