"""`ambient run` around real pytest."""

import os
import signal
import subprocess
import sys
import time

import pytest

from tests.launcher import write_launcher
from tests.projects import GROSS, PLAIN, PYTEST, ageless, shop, tax_tests, write

pytestmark = pytest.mark.slow


@pytest.fixture
def run(ambient, git, tmp_path, monkeypatch):
    for name, value in (PLAIN | {"AMBIENT_STORE": str(tmp_path / "store")}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("AMBIENT_URL", raising=False)
    shop(git.path)

    def run(*command, name="tests", folder=""):
        done = ambient("run", "--name", name, "--", *command, cwd=git.path / folder)
        assert done.stderr == ""

    return run


@pytest.fixture
def told(make, git, tmp_path, line):
    """Takes in what was reported, as a hook's pass does: `Tests:`, `Tasks:` and the first news."""

    def told(profile="coding"):
        config = {"sources": ["files", "tests"], "profile": profile, "watch_files": False}
        aware = make(git.path, config=config, clock=None, store=tmp_path / "store").start()
        with aware.turn("Hello") as turn:
            text = ageless(turn.context)
        aware.stop()
        assert "tests: " not in text
        news = (line(text, "Since last chat") or "").split("; file changed")[0]
        return line(text, "Tests"), line(text, "Tasks"), news

    return told


def test_a_failure_is_named_once_and_a_pass_of_other_tests_does_not_hide_it(run, told):
    told()
    run(*PYTEST)
    assert told() == (
        f"1 failed AGO (pytest) | failing: {GROSS}",
        None,
        f"tests failed: exit 1; 1 failed (pytest): {GROSS}",
    )
    assert told("ops")[1] == f"tests failed AGO (exit 1), failing: {GROSS}"
    run(*PYTEST, "tests/test_cart.py", "-k", "add")
    assert told() == (
        f"passed AGO (pytest, only some tests), 1 earlier failure not cleared | failing: {GROSS}",
        None,
        f"tests passed: a subset was run; 1 earlier failure not cleared: {GROSS}",
    )


def test_a_file_broken_during_the_run_is_in_the_line_and_the_news(run, told, git):
    write(git.path, tax_tests("open('a.txt', 'w').write('broken')"))
    run(*PYTEST, "--junitxml=junit.xml")
    assert told() == (
        "3 passed AGO (pytest), 1 file changed since it began",
        None,
        "tests passed, but files changed as it ran",
    )
    assert told("full")[1] == "tests passed AGO, 1 file changed since it began"


def test_a_script_of_tests_is_joined_with_what_it_wrote_and_a_build_is_not(run, told, git):
    write(git.path, {"go.py": "import pytest; raise SystemExit(pytest.main([]))"})
    run(sys.executable, "go.py", name="build")
    assert told()[1:] == ("build failed AGO (exit 1)", "build failed: exit 1")
    run(sys.executable, "go.py", name="unit tests")
    assert told()[:2] == (
        f"1 failed AGO or earlier (pytest) | failing: {GROSS}",
        "build failed AGO (exit 1)",
    )


def test_a_run_from_a_subfolder_is_of_some_tests(run, told, git):
    write(git.path, {"tests/unit/test_pay.py": "def test_pay(): pass"})
    run(*PYTEST, folder="tests/unit")
    assert told()[0] == "passed AGO (pytest, only some tests)"


def test_a_folder_that_is_moved_in_after_the_run_has_changed_since(run, told, git, tmp_path):
    write(tmp_path / "elsewhere", {"a.py": "", "deep/b.py": ""})
    write(git.path, tax_tests("pass"))
    told()
    run(*PYTEST)
    (tmp_path / "elsewhere").rename(git.path / "vendor")
    assert told()[0] == "passed AGO (pytest), 2 files changed since"


def test_a_deletion_that_nothing_watched_puts_a_pass_in_doubt(run, ambient, git, line):
    def tests():
        done = ambient("brief", "--profile", "coding", cwd=git.path)
        return line(ageless(done.stdout), "Tests")

    write(git.path, tax_tests("__import__('pathlib').Path('a.txt').unlink(missing_ok=True)"))
    run(*PYTEST)
    assert tests() == "passed AGO (pytest), files may have changed since"
    run(*PYTEST)
    assert tests() == "passed AGO (pytest)"


def test_a_run_that_a_later_one_replaced_does_not_come_back_as_a_task(run, told, git):
    write(git.path, tax_tests("pass"))
    run(*PYTEST)
    assert told()[:2] == ("passed AGO (pytest)", None)
    write(git.path, tax_tests("assert False"))
    for name in ("unit", "again"):
        run(*PYTEST, name=name)
        assert told()[:2] == (f"1 failed AGO (pytest) | failing: {GROSS}", None)


def test_a_move_of_an_untracked_file_that_nothing_watched_puts_a_pass_in_doubt(
    run, ambient, git, line, until
):
    write(git.path, tax_tests("pass") | {"rates.csv": "1"})
    run(*PYTEST)
    ended = time.time()
    until(lambda: time.time() > ended + 1.1)
    (git.path / "rates.csv").rename(git.path / "old.csv")
    told = ambient("brief", "--profile", "coding", cwd=git.path).stdout
    assert line(ageless(told), "Tests") == "passed AGO (pytest), files may have changed since"


@pytest.mark.parametrize("is_run_again", [False, True])
def test_a_run_that_was_killed_has_ended_with_no_outcome(
    is_run_again, run, told, until, git, tmp_path
):
    command = [write_launcher(tmp_path / "bin"), "run", "--name", "build", "--", "sleep", "600"]
    with subprocess.Popen(command, cwd=git.path, start_new_session=True) as process:
        try:
            until(lambda: "build running" in (told()[1] or ""))
            assert "build running" in told()[1]
        finally:
            os.killpg(process.pid, signal.SIGKILL)
    if is_run_again:
        run("true", name="build")
        assert told()[1:] == ("build passed AGO", "build passed")
    else:
        ended = "build ended, outcome unknown"
        why = "`ambient run` left no report"
        assert told()[1:] == (f"{ended} ({why}), began AGO", f"{ended}: {why}")
    assert not list((tmp_path / "store" / "spool").iterdir())


@pytest.mark.parametrize(("option", "is_cleared"), [("-v", True), ("-kchanged", False)])
def test_the_same_command_passing_clears_its_failure(run, told, git, option, is_cleared):
    command = *PYTEST, "-p", "no:cacheprovider", "checks.py", option
    test = "def test_changed(): assert {}\n"
    for holds in (False, True):
        write(git.path, {"checks.py": test.format(holds)})
        run(*command)
    assert ("not cleared" not in told()[0]) == is_cleared
