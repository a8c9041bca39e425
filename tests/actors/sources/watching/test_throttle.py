"""What is written all the time is hinted less often, and nothing else is."""

import os

import pytest

from ambient_awareness.actors.sources.watching.batch import Batch
from ambient_awareness.actors.sources.watching.throttle import Throttle


class Watching:
    """The watcher's loop, by a clock of its own: each step is a tenth of a second."""

    def __init__(self, top):
        self.top, self.steps, self.hinted, self.is_modified = top, 0, [], True
        self.throttle = Throttle(lambda path: self.is_modified)

    def step(self, *names, hurried=False):
        """Notifications of these names come. A folder's ends in a slash. Gives those hinted."""
        self.steps += 1
        batch, now = Batch(), self.steps / 10
        for name in names:
            path, is_folder = os.fsencode(self.top / name), name.endswith("/")
            if not self.throttle.holds(path, is_named=is_folder, is_folder=is_folder):
                batch.touch(path)
                if is_folder:
                    batch.renew(path)
        self.throttle.release(batch, now, everything=hurried)
        if batch.paths:
            self.throttle.learn(batch, now)
            self.hinted.append(batch)
        return {os.path.relpath(os.fsdecode(path), self.top) for path in batch.paths}

    def append(self, times, name="log"):
        for _ in range(times):
            with (self.top / name).open("a") as file:
                file.write("line\n")
            self.step(name)


@pytest.fixture
def watching(tmp_path):
    return Watching(tmp_path)


def test_a_log_is_hinted_every_two_seconds_and_its_neighbour_at_once(watching):
    watching.append(110)
    assert len(watching.hinted) == 5 + 5
    assert watching.step("log", "code.py") == {"code.py"}


def test_the_last_write_is_hinted_and_a_calm_file_is_prompt_again(watching):
    watching.append(6)
    assert 0 < watching.throttle.wait(0.6, 30) <= 1
    assert [each for _ in range(11) if (each := watching.step())] == [{"log"}]
    assert watching.throttle.wait(2, 30) == 30
    assert watching.step("log") == {"log"}


def test_a_hook_gets_what_is_held(watching):
    watching.append(8)
    assert watching.step() == set()
    assert watching.step(hurried=True) == {"log"}


def test_the_first_write_after_a_commit_is_not_held(watching):
    watching.append(8)
    assert watching.step(".git/index") == {".git/index", "log"}
    assert watching.step("log") == {"log"}


def test_the_removal_of_a_log_is_not_held(watching):
    watching.append(8)
    path = os.fsencode(watching.top / "log")
    assert not watching.throttle.holds(path, is_named=True, is_folder=False)


def test_a_file_that_is_only_rewritten_is_held_much_later(watching):
    (watching.top / "status").write_text("same")
    assert [bool(watching.step("status")) for _ in range(62)] == [True] * 60 + [False] * 2


def test_a_large_file_waits_by_its_size(watching):
    with (watching.top / "large").open("wb") as file:
        file.truncate(100 << 20)
    for _ in range(200):
        watching.step("large")
    assert len(watching.hinted) == 3 + 3


def test_a_large_file_waits_only_two_seconds_while_git_does_not_list_it(watching):
    with (watching.top / "large").open("wb") as file:
        file.truncate(500 << 20)
    assert [bool(watching.step("large")) for _ in range(4)] == [True] * 3 + [False]
    assert watching.throttle.wait(0.4, 30) == 2
    watching.is_modified = False
    assert [each for _ in range(20) if (each := watching.step())] == [{"large"}]


@pytest.mark.parametrize("size", [10, 600 << 20])
def test_a_large_file_waits_no_more_once_its_size_changes(watching, size):
    with (watching.top / "large").open("wb") as file:
        file.truncate(500 << 20)
        assert [bool(watching.step("large")) for _ in range(4)] == [True] * 3 + [False]
        file.truncate(size)
    assert watching.step("large") == {"large"}


@pytest.mark.parametrize("shape", ["out/{}.o", "out/{0}/{0}.o", "src/{}.o", "out/{}/"])
def test_a_build_is_hinted_rarely_and_whole_and_delays_no_edit(watching, shape):
    names, hinted = [shape.format(number) for number in range(1000)], set()
    for start in range(0, 1000, 10):
        hinted |= watching.step(*names[start : start + 10])
    assert len(watching.hinted) <= 4 + 5
    assert watching.step("src/main.c", "lib/other.o", "new/") >= {
        "src/main.c",
        "lib/other.o",
        "new",
    }
    hinted |= watching.step(hurried=True)
    assert hinted == {name.rstrip("/") for name in names}
    if shape.endswith("/"):
        assert sum(len(batch.folders) for batch in watching.hinted) == 1001


def test_one_burst_makes_no_folder_busy(watching):
    watching.step(*(f"src/{number}.py" for number in range(500)))
    assert watching.step("src/1.py") == {"src/1.py"}
