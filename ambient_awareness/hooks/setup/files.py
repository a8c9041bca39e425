"""An agent's config files: read whole, changed in memory, and then replaced together."""

import codecs
import contextlib
import errno
import json
import os
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from ambient_awareness.link.folders import user_folder


class Refusal(ValueError):
    """A file cannot be changed safely. The message names it."""


class File:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.target = Path(os.path.realpath(path))
        self._before = self._read()
        self._bom = codecs.BOM_UTF8 if (self._before or b"").startswith(codecs.BOM_UTF8) else b""
        self.text: str | None = None  # None is no file.
        self.changes: list[str] = []
        try:
            if self._before is not None:
                self.text = self._before.removeprefix(self._bom).decode()
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise self.refusal(line, "not UTF-8 text; save the file as UTF-8") from None

    def refusal(self, line: int, cause: str) -> Refusal:
        return Refusal(f"{self.path}, line {line}: {cause}")

    def _read(self) -> bytes | None:
        if self.target.exists() and not self.target.is_file():
            raise Refusal(f"{self.path} is not a file")
        try:
            return self.target.read_bytes()
        except FileNotFoundError:
            return None

    def stage(self, mode: int) -> Path | None:
        """Writes the new text beside the file. `mode` is for one that is new."""
        if self._before is not None and not os.access(self.target, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(self.path))
        if self.text is None:
            return None
        data = self._bom + self.text.encode()
        part = self.target.with_name(f".{self.target.name}.{os.urandom(4).hex()}")
        mode = mode if self._before is None else 0o600
        try:
            with open(part, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            if self._before is not None:
                if hasattr(os, "chown"):
                    with contextlib.suppress(OSError):  # `commit` sees that the owner differs.
                        os.chown(part, (old := self.target.stat()).st_uid, old.st_gid)
                shutil.copystat(self.target, part)  # With its access list, on Linux.
                os.utime(part)
        except OSError as error:
            part.unlink(missing_ok=True)
            raise OSError(error.errno, error.strerror, str(self.path)) from None
        return part

    def commit(self, part: Path) -> None:
        """A rename is atomic, but would cost a file its other names, its owner or its mount."""
        is_new = self._before is None
        if is_new or (not self.has_other_names() and _has_same_owner(part, self.target)):
            try:
                os.replace(part, self.target)
                return
            except OSError as error:
                if error.errno != errno.EBUSY:
                    raise
        data = part.read_bytes()
        part.unlink()  # It has shown that there is room, and now makes it.
        with open(self.target, "r+b") as file:
            file.write(data)
            file.truncate()
            os.fsync(file.fileno())

    def has_other_names(self) -> bool:
        return self._before is not None and self.target.stat().st_nlink > 1

    def discard(self, rest: str) -> None:
        """Delete it. With a hard link elsewhere, which would keep the hooks, leave `rest` in it."""
        self.text = rest if self.has_other_names() else None

    def check_inside(self, project: Path) -> None:
        """A link that came with a clone may lead to any file of the user's, or of git's."""
        top = os.path.realpath(project)
        is_inside = self.target.is_relative_to(top)
        if not is_inside or ".git" in map(str.lower, self.target.relative_to(top).parts):
            raise Refusal(
                f"a symbolic link leads from {self.path} to {str(self.target)!r}, which is not "
                "one of the project's files; remove the link, or leave out --project"
            )

    def check_unchanged(self) -> None:
        if self._read() != self._before:
            raise Refusal(f"{self.path} changed meanwhile; run this again")


class Receipt:
    """What `--remove` cannot tell from the files: which were made, and what was empty before."""

    def __init__(self) -> None:
        self._path = Path(user_folder("state"), "setup.json")
        try:
            self._notes = set(json.loads(self._path.read_bytes()))
        except (OSError, ValueError, TypeError):
            self._notes = set()
        self._saved = set(self._notes)

    def note(self, fact: str, path: Path) -> None:
        self._notes.add(f"{fact}: {path}")

    def take(self, fact: str, path: Path) -> bool:
        """Whether that was noted. It is then forgotten."""
        was_noted = f"{fact}: {path}" in self._notes
        self._notes.discard(f"{fact}: {path}")
        return was_noted

    def save(self) -> None:
        if self._notes == self._saved:
            return
        if self._notes:
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile("w", dir=self._path.parent, delete=False) as part:
                json.dump(sorted(self._notes), part, indent=2)
            os.replace(part.name, self._path)
        else:
            self._path.unlink(missing_ok=True)
        self._saved = set(self._notes)


def save(files: Iterable[File], receipt: Receipt, mode: int) -> None:
    """All that can fail comes before the first file is replaced."""
    staged: list[tuple[File, Path | None]] = []
    try:
        for file in files:
            if file.text is not None:
                _make(file.target, receipt)
            staged.append((file, file.stage(mode)))
        for file, _ in staged:
            file.check_unchanged()
        receipt.save()
        for file, part in staged:
            if part:
                file.commit(part)
            else:
                _delete(file.target, receipt)
        receipt.save()
    finally:
        for _, part in staged:
            if part:
                part.unlink(missing_ok=True)


def _has_same_owner(one: Path, other: Path) -> bool:
    first, second = one.stat(), other.stat()
    return (first.st_uid, first.st_gid) == (second.st_uid, second.st_gid)


def _make(path: Path, receipt: Receipt) -> None:
    for each in (path, *path.parents):
        if not each.exists():
            receipt.note("made", each)
    path.parent.mkdir(parents=True, exist_ok=True)


def _delete(path: Path, receipt: Receipt) -> None:
    path.unlink()
    receipt.take("made", path)
    for folder in path.parents:
        if any(folder.iterdir()) or not receipt.take("made", folder):
            break
        folder.rmdir()
