"""Real repositories for tests, and what git itself says about them."""

import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from ambient_awareness.actors.sources.git import GitSource
from ambient_awareness.conversation.workspace_data import workspaces_data
from ambient_awareness.state import State, fold
from tests.actors.sources.polling import poll

GIT = shutil.which("git")
LISTS = ("staged", "modified", "untracked", "conflicted")
KINDS = ("added", "removed", "deleted")


def isolate(home, monkeypatch):
    """Keep the developer's own git configuration out of a test."""
    for name in [name for name in os.environ if name.startswith(("GIT_", "XDG_"))]:
        monkeypatch.delenv(name)
    home.mkdir()
    (home / ".gitconfig").write_text(
        "[user]\nname = Ada\nemail = ada@example.invalid\n[init]\ndefaultBranch = main\n"
        '[protocol "file"]\nallow = always\n[gc]\nauto = 0\n[maintenance]\nauto = false\n'
    )
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(home.parent.resolve()))


class Folder:
    def __init__(self, path):
        self.path = Path(path)
        self.path.mkdir(parents=True, exist_ok=True)

    def git(self, *words, check=True, **env):
        env = {**os.environ, "PATH": os.defpath + os.pathsep + os.path.dirname(GIT), **env}
        done = subprocess.run([GIT, *words], cwd=self.path, env=env, capture_output=True, input=b"")
        assert not (check and done.returncode), done.stderr
        return done.stdout.decode(errors="backslashreplace")

    def needs_git(self, *version):
        if tuple(map(int, self.git("version").split()[2].split(".")[:2])) < version:
            pytest.skip(f"needs git {'.'.join(map(str, version))}")

    def beside(self, name):
        return Folder(self.path.parent / name)

    def write(self, *names, text=None, at=None):
        for name in names:
            file = self.path / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes((os.urandom(4).hex() + "\n" if text is None else text).encode())
            if at is not None:
                os.utime(file, (at, at))

    def commit(self, *names, text=None, message="Change", **env):
        self.write(*names, text=text)
        self.git("add", "-f", "--", *names)
        self.git("commit", "--allow-empty", "-m", message, **env)

    def init(self, *options):
        self.git("init", *options)
        self.commit("a", "b", "src/c", "src/deep/d", message="Begin")
        return self

    def source(self, max_entries=5000):
        return GitSource("git", 30, self.path, max_entries)

    def seen(self):
        (event,) = poll(self.source())
        return event.checkout

    def told_by_git(self):
        """Asked in the short format and of `rev-list`, which the source does not parse."""
        told = {name: [] for name in LISTS + KINDS}
        status = self.git("--no-optional-locks", "status", "--porcelain", "-z", "--no-renames")
        for row in status.split("\0")[:-1]:
            letters, path = row[:2], row[3:]
            if letters == "??":
                told["untracked"].append(path)
            elif "U" in letters or letters in ("AA", "DD"):
                told["conflicted"].append(path)
            else:
                told["staged"] += [path] * (letters[0] != " ")
                told["modified"] += [path] * (letters[1] != " ")
                told["added"] += [path] * ("A" in letters)
                told["removed"] += [path] * (letters[0] == "D")
                told["deleted"] += [path] * (letters[1] == "D")
        drift = self.git("rev-list", "--left-right", "--count", "HEAD...@{u}", check=False).split()
        return {name: sorted(paths) for name, paths in told.items()} | {
            "counts": {name: len(told[name]) for name in LISTS},
            "branch": self.git("branch", "--show-current").strip() or None,
            "drift": tuple(map(int, drift)) or (None, None),
            "log": self.git("log", "-50", "--format=%H %ct %an %s", check=False).splitlines(),
        }

    def assert_seen_as_git_sees_it(self):
        """Through a new source's first report, which is returned."""
        (event,) = poll(self.source())
        assert comparable(git_data(folded(State(), [event]))) == self.told_by_git()
        return event.checkout


def folded(state, events):
    for event in events:
        state = fold(state, replace(event, at=1e9))
    return state


def git_data(state):
    return workspaces_data(state)[0]["git"]


def comparable(data):
    """A workspace's `git` data in the shape of `told_by_git`."""
    if data is None or "error" in data:
        return data
    return {name: sorted(data[name]) for name in LISTS + KINDS} | {
        "counts": dict(data["counts"]),
        "branch": data["branch"],
        "drift": (data["ahead"], data["behind"]),
        "log": ["{sha} {time:.0f} {author} {subject}".format_map(each) for each in data["commits"]],
    }
