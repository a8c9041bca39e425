"""The files that a command reads and writes, as far as its words tell."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from glob import iglob
from itertools import islice

from ambient_awareness.coding.test_runs.runners import invocation, script_scope
from ambient_awareness.coding.tools.paths import (
    is_file,
    is_under,
    joined,
    program_name,
    resolved,
    with_slashes,
    with_targets,
)
from ambient_awareness.coding.tools.shell import Simple, words_in

_SHOW_FILES = words_in("cat head tail sed nl less more bat awk grep egrep rg diff jq cut")
_ONLY_READ = _SHOW_FILES - {"sed", "awk"} | words_in(
    """cd pwd ls wc echo printf true false test [ which type stat file tree du df ps date sleep uniq
    tr basename dirname realpath export set kill pkill killall"""
)
_WRITE_EACH = words_in("rm rmdir touch tee truncate unlink")
_WRITE_LAST = words_in("mv cp ln")
_CHECKERS = words_in(
    "ruff mypy pyright flake8 pylint tsc eslint prettier gofmt clang-format clippy vet lint"
)
# These write where they are pointed, and with no path anywhere in the project.
_REWRITERS = words_in("black isort rustfmt pre-commit xargs patch unzip tar")
_REWRITES = re.compile(
    r"(\w+[-:])?(format|fmt|fix|gen|generate|codegen)([-:]\w+)?"
    r"|--(fix(-only)?|write|in-place|update\w*|snapshot-update)"
)
_READS_A_FOLDER = re.compile(r"docker|podman|rsync|zip|(python\S* -m |uv )?pip3? install")
_WRITING_OPTION = {"prettier": "-w", "gofmt": "-w", "clang-format": "-i", "jest": "-u"}
_MANAGERS = words_in("npm pnpm yarn bun uv poetry pdm pipenv pixi cargo go bundle composer")
_PATH_LIKE = re.compile(r"[\w@+.*/~-]*[\w*]")
_MOST_MENTIONS = 2000
_MOST_OF_A_PATTERN = 20


def files_read(command: Simple) -> list[str]:
    """Those whose lines it may show."""
    if command.program not in _SHOW_FILES:
        return []
    paths = with_targets(command.folder, command.operands)
    found = (islice(iglob(e), _MOST_OF_A_PATTERN) if "*" in e else [e] for e in paths)
    return [path for each in found for path in each]


def files_written(command: Simple) -> list[str] | None:
    """Apart from its redirections. `None` for a program that may write anything."""
    program, arguments = command.program, " ".join(command.words[1:])
    if program in _ONLY_READ or program in ("", "apply_patch", "mkdir"):
        return []
    if program in ("find", "xargs"):
        return [] if _passes_on_only_to_readers(command) else None
    if program == "awk":
        return None if re.search(r"inplace|>\s*[\"a-zA-Z_(]|system", arguments) else []
    named = [resolved(command.folder, each) for each in command.operands]
    if program in _WRITE_EACH | _WRITE_LAST:
        if re.search(r"[${?]", arguments):
            return None
        return named if program in _WRITE_EACH else _copied(named) + named[:-1] * (program == "mv")
    if program in ("sed", "perl") and _is_in_place(command.words):
        return list(filter(is_file, named)) if named and is_file(named[-1]) else None
    return [] if program == "sed" else None


def files_replaced(command: Simple) -> list[str]:
    """Those whose whole content it overwrites or removes."""

    def whole(paths: Iterable[str]) -> list[str]:
        return [resolved(command.folder, each) for each in paths]

    appends = not {"-a", "--append"}.isdisjoint(command.words)
    if command.program in ("rm", "unlink") or (command.program == "tee" and not appends):
        return whole([*command.overwrites, *command.operands])
    if command.program in ("mv", "cp"):
        return whole(command.overwrites) + _copied(whole(command.operands))
    return whole(command.overwrites)


def only_checks(command: Simple) -> bool:
    """Tests and linters are given paths to read, and may run long enough for others to edit."""
    words = command.words
    is_check = _CHECKERS & _names(words) or invocation(words, {}) or script_scope(words)
    is_reader = "--check" in words or _READS_A_FOLDER.match(command.text)
    return bool(is_check or is_reader) and not rewrites(command)


def rewrites(command: Simple) -> bool:
    """Whether it is a formatter, a generator or their like."""
    words, names = command.words, _names(command.words)
    if not {"--check", "--check-only", "--diff", "--dry-run", "-k"}.isdisjoint(words):
        return False
    has_option = any(_WRITING_OPTION.get(name) in words for name in names)
    return bool(has_option or _REWRITERS & names or any(map(_REWRITES.fullmatch, words)))


def manages_packages(command: Simple) -> bool:
    return command.program in _MANAGERS


def mentions(text: str, writers: Sequence[Simple], rest: Sequence[Simple], top: str) -> set[str]:
    """The paths under `top` that are anywhere in the text of a line whose `writers` are unknown.

    The `rest` are commands that write none of their words, so those count only from elsewhere.
    """
    words = Counter(_PATH_LIKE.findall(with_slashes(text)))
    words -= Counter(_PATH_LIKE.findall(with_slashes(" ".join(each.text for each in rest))))
    given = [word for each in writers for word in each.operands]
    folders = {each.folder if os.path.isdir(each.folder) else top for each in writers}
    paths = set(_existing([*given, *islice(words, _MOST_MENTIONS)], folders))
    for each in filter(rewrites, writers):
        if not any(_existing(each.operands, {each.folder})):
            paths.add(top if is_under(os.path.realpath(each.folder), top) else each.folder)
    return {path for path in paths if is_under(path, top)}


def _existing(words: Sequence[str], folders: set[str]) -> Iterator[str]:
    for folder in folders:
        for given in filter(None, words):
            word = given.partition("**")[0] or "."
            path = joined(folder, word)
            if os.path.lexists(path) or ("*" in word and "." in word and is_file(path)):
                yield resolved(folder, word)


def _passes_on_only_to_readers(command: Simple) -> bool:
    words = command.words
    if command.program == "xargs":
        starts = [n for n, word in enumerate(words) if n and word[:1].isalpha()][:1]
    else:
        starts = [n + 1 for n, word in enumerate(words) if word.startswith(("-exec", "-ok"))]
    inner = [command._replace(words=words[start:]) for start in starts]
    is_reader = (e.program in _ONLY_READ | _SHOW_FILES and files_written(e) == [] for e in inner)
    return all(is_reader) and not any(re.match("-(delete|f[pl])", word) for word in words)


def _names(words: list[str]) -> set[str]:
    """Those that may be the program, after a launcher such as `npx` or `uv run`."""
    return set(map(program_name, words[:3]))


def _copied(named: list[str]) -> list[str]:
    """Into a folder that is there, only the names that are copied or moved are written."""
    if len(named) > 1 and os.path.isdir(named[-1]):
        return [os.path.join(named[-1], os.path.basename(each)) for each in named[:-1]]
    return named[-1:]


def _is_in_place(words: list[str]) -> bool:
    return any(re.fullmatch(r"-[a-zA-Z]*i.*|--in-place.*", each) for each in words)
