"""After any run of edits and git commands, a poll and a notified instance agree with git."""

import itertools
import shutil
import sys
import time
from contextlib import suppress

import pytest
from hypothesis import Phase, reject, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule
from hypothesis.stateful import run_state_machine_as_test as run_machine

from ambient_awareness import Awareness
from ambient_awareness.state import State
from tests.actors.sources.polling import poll
from tests.actors.sources.real_git import comparable, folded, git_data

# A name may be a file now and a folder later.
paths = st.sampled_from(["a", "b", "a/x", "src", "src/c", "src/deep/d", "n/e/w", "x.log", "é f"])
texts = st.sampled_from(["one\n", "two\n", "one\r\n", ""])
ON_A_PATH = [
    *("add", "add --intent-to-add", "rm -rf", "rm -r --cached", "restore", "restore --staged"),
    *("update-index --assume-unchanged", "update-index --chmod=+x"),
]
COMMANDS = [
    *("add -A", "commit -m Work", "commit -am All", "commit --amend -m Again", "clean -fd"),
    *("switch main", "switch topic", "switch --detach", "switch -C side/line", "stash -u"),
    *("stash pop", "reset --hard", "reset --soft HEAD~", "reset HEAD~", "merge topic"),
    *("merge --abort", "rebase topic", "rebase --abort", "cherry-pick topic", "revert HEAD"),
    *("gc", "status", "branch -u topic", "branch -f topic", "update-index --index-version 4"),
    *("update-index --split-index", "config core.fileMode false", "config core.autocrlf input"),
]
SPARSE_COMMANDS = [
    *("sparse-checkout set --sparse-index n", "sparse-checkout set --sparse-index src/other"),
    *("sparse-checkout set --no-sparse-index a", "sparse-checkout add src", "add --sparse -A"),
    *("sparse-checkout reapply", "sparse-checkout disable", "update-index --no-split-index"),
    *("config --worktree index.sparse true", "config --worktree index.sparse false"),
]


class Work(RuleBasedStateMachine):
    def __init__(self, repo, untouched):
        super().__init__()
        self.repo, self.untouched = repo, untouched
        self.source, self.state = repo.source(), State()
        self.live = None

    @initialize(hashing=st.sampled_from(["sha1", "sha256"]), sparse=st.booleans())
    def begin(self, hashing, sparse):
        self.repo.init(f"--object-format={hashing}")
        for branch in (["-c", "topic"], ["main"]):
            self.repo.git("switch", *branch)
            self.repo.commit("a")
        if sparse:
            self.repo.git(*SPARSE_COMMANDS[0].split())
        # No timer fires, so it learns only what it is notified of.
        config = {"sources": ["git"], "tick_seconds": 3600}
        self.live = Awareness(self.repo.path, config=config).start()

    def teardown(self):
        self.source.close()
        if self.live:
            self.live.stop()
        self.untouched.check()
        shutil.rmtree(self.repo.path)  # The check would go through it again in each later run.

    def vacate(self, name):
        path = self.repo.path / name
        for parent in reversed(path.parents):
            if parent.is_relative_to(self.repo.path) and (parent.is_symlink() or parent.is_file()):
                parent.unlink()
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)
        return path

    @rule(name=paths, text=texts, mode=st.sampled_from([0o644, 0o755]))
    def write(self, name, text, mode):
        path = self.vacate(name)
        self.repo.write(name, text=text)
        path.chmod(mode)

    @rule(name=paths, link=st.booleans())
    def remove_or_link(self, name, link):
        path = self.vacate(name)
        if link:
            path.symlink_to("nowhere")

    @rule(old=paths, new=paths)
    def move(self, old, new):
        with suppress(OSError):
            (self.repo.path / old).rename(self.vacate(new))

    # No tracked folder is ignored: those are not watched, and wait for a full pass.
    @rule(
        file=st.sampled_from([".gitignore", "src/.gitignore", ".git/info/exclude"]),
        text=st.sampled_from(["", "*.log\n", "w\nd\n", "!x.log\n"]),
    )
    def ignore(self, file, text):
        with suppress(OSError):
            self.repo.write(file, text=text)

    @rule(command=st.sampled_from(ON_A_PATH), name=paths)
    def git_on_a_path(self, command, name):
        self.repo.git(*command.split(), "--", name, check=False)

    @rule(commands=st.lists(st.sampled_from(COMMANDS), min_size=1, max_size=3))
    def git(self, commands):
        for command in commands:
            self.repo.git(*command.split(), check=False, GIT_EDITOR=":")

    @rule(command=st.sampled_from(SPARSE_COMMANDS))
    def change_what_is_checked_out(self, command):
        self.repo.git(*command.split(), check=False)

    @invariant()
    def both_agree_with_git(self):
        try:
            told = self.repo.told_by_git()
        except AssertionError:
            # Git aborts on some sparse indexes of its own making, which leaves nothing to compare.
            reject()
        self.state = folded(self.state, poll(self.source))
        self.untouched.check()
        assert comparable(git_data(self.state)) == told, "polled"
        deadline = time.monotonic() + 20
        while self.notified() != told and time.monotonic() < deadline:
            time.sleep(0.005)
        assert self.notified() == told, "notified"

    def notified(self):
        return comparable(self.live.briefing().data["workspaces"][0]["git"])


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs notifications")
@pytest.mark.usefixtures("each_reader")
def test_random_work_is_seen_as_git_sees_it(folder, untouched):
    numbers = itertools.count()
    # Shrinking would wait out the deadline for each failing run.
    quick = settings(max_examples=8, stateful_step_count=20, phases=[Phase.generate])
    run_machine(lambda: Work(folder.beside(f"run{next(numbers)}"), untouched), settings=quick)
