"""`Tests:` says "passed" only with evidence. The runs are real, and go through an agent's hooks."""

import random
import sys

import pytest

from ambient_awareness import Awareness
from ambient_awareness.actors.sources.files.source import FilesSource
from ambient_awareness.events import TestsRan
from ambient_awareness.testing import ManualClock
from tests.coding.conftest import Agent, shell
from tests.launcher import write_launcher
from tests.projects import PLAIN, ageless, run_pytest, write

pytestmark = pytest.mark.slow

PYTEST = f"{sys.executable} -m pytest -q"
ADD = "tests/test_add.py::test_add"
REPLACED = "outcome unknown AGO (pytest), as files were replaced after it ran"
STANDS = f", 1 earlier failure not cleared | failing: {ADD}"
PROJECT = {
    ".gitignore": ".pytest_cache\njunit.xml\nlog\nsite\n",
    "pytest.ini": "[pytest]\npythonpath = . site\n",
    "conftest.py": "import package\n",
    "site/package.py": "",
    "add.py": "WORKS = True\n",
    "mul.py": "WORKS = True\n",
    "tests/test_add.py": "import add\ndef test_add(): assert add.WORKS\n",
    "tests/test_mul.py": "import mul\ndef test_mul(): assert mul.WORKS\n",
    "Makefile": f"test:\n\t{PYTEST}\n\ttest ! -e site/lint\n",
}
BROKEN = {"add.py": "WORKS = False\n"}


@pytest.fixture(params=[True, False], ids=["watched", "polled"])
def agent(request, git, monkeypatch, tmp_path):
    for name, value in (PLAIN | {"AMBIENT_STORE": str(tmp_path / "store")}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("AMBIENT_URL", raising=False)
    write(git.path, PROJECT)
    git("add", ".")
    git("commit", "-m", "Calculate")
    config = {"sources": ["git", "files", "tests"], "watch_files": request.param}
    with Awareness(git.path, config=config, store=tmp_path / "store") as aware:
        agent = Agent(aware, git.path, guard="off")
        agent.prompt()
        yield agent


once = pytest.mark.parametrize("agent", [True], ids=["watched"], indirect=True)


@pytest.fixture
def told(agent, line):
    """What a new conversation is told."""
    return lambda: ageless(line(Agent(agent.aware, agent.path).prompt(), "Tests"))


@pytest.fixture
def outside(agent):
    return lambda command: shell(command, agent.path)


@pytest.fixture
def wrapped(tmp_path):
    return f"{write_launcher(tmp_path / 'bin')} run --name tests --"


@pytest.mark.parametrize("agent", [False], ids=["polled"], indirect=True)
def test_a_pop_counts_when_only_the_results_were_read_before_it(
    agent, told, outside, wrapped, monkeypatch
):
    write(agent.path, BROKEN)
    agent.run(PYTEST)
    with monkeypatch.context() as patch:
        patch.setattr(FilesSource, "poll", lambda source, context: [])
        outside(f"git stash -q && {wrapped} {PYTEST}")
        agent.aware.tick()
        outside("git stash pop -q")
    assert told() == REPLACED + STANDS


@pytest.mark.parametrize("way", ["hook", "moved", "files", "ambient run"])
def test_a_run_between_a_stash_and_its_pop_clears_nothing(agent, told, outside, wrapped, way):
    write(agent.path, BROKEN)
    agent.run(PYTEST)
    if way == "hook":
        agent.run(f"git stash -q && {PYTEST}; git stash pop -q")
    elif way == "moved":
        agent.run(f"mv add.py log; git show HEAD:add.py >add.py; {PYTEST}; mv log add.py")
    else:
        run = f"{wrapped} {PYTEST}" if way == "ambient run" else f"{PYTEST} --junitxml=junit.xml"
        outside(f"git stash -q && {run}; git stash pop -q")
    assert told() == REPLACED + STANDS
    agent.run(f"{PYTEST} tests/test_mul.py")
    assert told() == f"1 passed AGO (pytest, only some tests){STANDS}"


@once
@pytest.mark.parametrize("command", [PYTEST, f"{PYTEST} 2>&1 | tail -5", "make test", "wrapped"])
def test_a_run_that_could_not_start_ends_the_pass_before_it(agent, told, wrapped, command):
    agent.run(PYTEST)
    (agent.path / "site/package.py").unlink()
    agent.run(f"{wrapped} {PYTEST}" if command == "wrapped" else command)
    assert told() == "could not start AGO (pytest)"


@once
def test_a_run_that_shows_nothing_ends_the_pass_before_it(agent, told, wrapped):
    agent.run(PYTEST)
    (agent.path / "site/package.py").unlink()
    agent.run(f"{PYTEST} >log 2>&1; true")
    assert told() == "outcome unknown AGO (pytest)"
    agent.run(f"{wrapped} make test")
    assert told() == "failed AGO (pytest)"


@once
@pytest.mark.parametrize("command", ["make test", "make test 2>&1 | tail -30"])
def test_a_command_that_fails_though_its_tests_pass_says_both(agent, told, command):
    write(agent.path, {"site/lint": ""})
    agent.run(command)
    assert told() == "2 passed AGO (pytest), but the command failed"


@once
def test_a_skipped_test_is_counted(agent, told):
    agent.edit("tests/test_add.py", "import pytest\n@pytest.mark.skip\ndef test_add(): assert 0\n")
    agent.run(PYTEST)
    assert told() == "1 passed, 1 skipped AGO (pytest)"


@once
def test_a_script_that_passes_more_tests_of_other_files_clears_nothing(agent, told):
    script = f'exec {PYTEST} -p no:cacheprovider "$@"\n'
    more = "def test_a(): pass\ndef test_b(): pass\n"
    write(agent.path, BROKEN | {"test.sh": script, "tests/test_more.py": more})
    agent.run("sh test.sh tests/test_add.py")
    agent.run("sh test.sh tests/test_more.py")
    assert told() == f"2 passed AGO (pytest, only some tests){STANDS}"
    agent.edit("add.py", PROJECT["add.py"])
    agent.run("sh test.sh")
    assert told() == "4 passed AGO (pytest)"


@once
@pytest.mark.parametrize(
    "source",
    [
        "def expand(test):\n    for n in 'ab': test.__globals__[f'{test.__name__}_{n}'] = test\n"
        "    return None\n@expand\ndef test_sum(): assert 0\n",
        "from maker import make\nmake(__name__)\n",
    ],
    ids=["by a decorator", "by a call"],
)
def test_a_failing_test_whose_name_is_generated_is_on_record(agent, told, outside, source):
    maker = "import sys\ndef make(module):\n    for name in ('test_buy', 'test_sell'):\n"
    maker += "        setattr(sys.modules[module], name, lambda: 1 / 0)\n"
    write(agent.path, {"tests/test_made.py": source, "maker.py": maker})
    outside(PYTEST)
    assert told().startswith("2 failed AGO (pytest) | failing: tests/test_made.py::test_")


@once
def test_a_failing_subtest_is_named_and_stands(agent, told):
    source = "import unittest\nclass T(unittest.TestCase):\n    def test_it(self):\n"
    source += "        for n in (1, 2):\n            with self.subTest(n=n): self.fail()\n"
    agent.edit("tests/test_sub.py", source)
    name = "failing: tests/test_sub.py::T::test_it"
    agent.run(PYTEST)
    assert told() == f"1 failed, 2 passed AGO (pytest) | {name}"
    agent.run(f"{PYTEST} tests/test_mul.py")
    assert told().endswith(f"only some tests), 1 earlier failure not cleared | {name}")


@once
def test_a_cache_that_was_wiped_clears_nothing(agent, told):
    write(agent.path, BROKEN)
    agent.run(PYTEST)
    agent.run(f"{PYTEST} --cache-clear tests/test_mul.py")
    assert told().endswith(STANDS)


@once
def test_an_unreadable_report_withdraws_a_pass_at_the_next_call(agent):
    agent.run(f"{PYTEST} --junitxml=junit.xml")
    write(agent.path, {"junit.xml": "<testsuites><testsuite"})
    assert "Tests: outcome unknown" in agent.read()


@once
def test_edits_before_the_tests_in_one_command_are_no_change_since(agent, told):
    agent.run(f"{sys.executable} -c \"open('add.py', 'a').write('#')\" && {PYTEST}")
    assert told() == "2 passed AGO (pytest)"
    agent.run(f"true; {PYTEST}; echo '#' >>add.py")
    assert told() == "2 passed AGO (pytest), 1 file changed since"


@once
def test_a_partial_run_that_shows_nothing_is_not_told_as_the_earlier_failures(agent, outside):
    write(agent.path, BROKEN)
    agent.run(PYTEST)
    assert agent.run(f"{PYTEST} tests/test_mul.py >log 2>&1; echo done") == ""
    outside(f"{PYTEST} tests/test_mul.py")
    assert "tests: ran (pytest), 1 earlier failure not cleared" in agent.read()


@once
@pytest.mark.parametrize(
    "command",
    [
        "pushd ../other; {}; popd",
        "cd -P ../other && {}",
        "env -C ../other {}",
        "make --directory=../other test",
        "D=../other; cd $D && {} -vv",
        "cd site/.inner && {} -vv",
    ],
)
def test_a_run_in_another_worktree_clears_nothing(agent, told, git, command):
    git("rm", "-q", "pytest.ini", "conftest.py")
    git("commit", "-m", "Have no manifest")
    git("worktree", "add", "-d", "site/.inner" if "inner" in command else "../other")
    write(agent.path, BROKEN)
    agent.run(PYTEST)
    agent.run(command.format(PYTEST))
    assert told().endswith(f"failing: {ADD}")


@once
@pytest.mark.parametrize("command", [PYTEST, "make test"])
def test_a_run_after_the_pop_counts_and_the_one_before_does_not(agent, told, command):
    write(agent.path, BROKEN)
    agent.run(f"git stash -q && {command}; git stash pop -q && {command}")
    assert told() == f"1 failed, 1 passed AGO (pytest) | failing: {ADD}"


@once
@pytest.mark.parametrize(
    "command",
    [
        "{} -c other.ini",
        "{} -o testpaths=tests/test_mul.py",
        "export PYTEST_ADDOPTS=--ignore=tests/test_add.py; {}",
        "make test-fast",
    ],
)
def test_a_pass_under_other_settings_may_not_be_of_all_tests(agent, told, command):
    other = "[pytest]\npythonpath = . site\ntestpaths = tests/test_mul.py\n"
    script = f"test-fast:\n\t{PYTEST} tests/test_mul.py\n"
    write(agent.path, BROKEN | {"other.ini": other, "Makefile": script})
    agent.run(command.format(PYTEST))
    assert told() == "1 passed AGO (pytest, perhaps not all tests)"


@once
@pytest.mark.parametrize("command", ["{} tests/", "cd tests && {}"])
def test_a_pass_of_the_folder_of_tests_may_not_be_of_all_tests(agent, told, command):
    agent.edit("test_elsewhere.py", "def test_it(): assert False\n")
    agent.run(command.format(PYTEST))
    assert told() == "2 passed AGO (pytest, perhaps not all tests)"


@once
def test_the_tail_of_an_interrupted_run_is_not_of_all_tests(agent, told):
    agent.edit("tests/test_stop.py", "def test_stop(): raise KeyboardInterrupt\n")
    agent.run(f"{PYTEST} | tail -3")
    assert told() == "2 passed AGO (pytest, only some tests)"


@once
@pytest.mark.parametrize(
    "command",
    [
        "make test",
        "cd tests; cd -; {}",
        "{} && git checkout -q -b new",
        "{}; git restore --staged .",
    ],
)
def test_a_full_run_that_passes_reads_plainly_whatever_showed_the_failure(agent, told, command):
    write(agent.path, BROKEN)
    agent.run(f"{PYTEST} -p no:cacheprovider tests/test_add.py")
    agent.edit("add.py", PROJECT["add.py"])
    agent.run(command.format(PYTEST))
    assert told() == "2 passed AGO (pytest)"


def test_a_new_conversation_hears_an_age_by_its_own_clock(git, make, line):
    clock = ManualClock()
    aware = make(git.path, config={"sources": [], "tick_seconds": 60}, clock=clock).start()
    aware.emit(TestsRan(workspace=str(git.path), runner="go", passed=1, failed=0))
    aware.flush()
    clock.advance(19)
    for text in (Agent(aware, git.path).hook("start"), aware.briefing(profile="coding").text):
        assert line(text, "Tests") == "1 passed 19s ago (go)"


PICKS = ["", "", "", "tests/test_add.py", "tests/test_mul.py", "-k mul", "--lf", "-x"]
OPTIONS = ["", "", "--junitxml=junit.xml", "-p no:cacheprovider", "--cache-clear", "-q", "-vv"]
LINES = [
    *["{}"] * 4,
    *("{} 2>&1 | tail -1", "{} | head -2", "{} | grep passed", "{} >log 2>&1", "{} || true"),
    *("git stash -q && {}; git stash pop -q", "git stash -q; {} | tail -3; git stash pop -q"),
    *("{0}; {0} tests/test_mul.py", "echo '# edited' >>mul.py; {}", "make test | tail -2"),
]


@pytest.mark.timeout(300)
@pytest.mark.parametrize("seed", [1])
def test_no_pass_is_shown_without_a_qualifier_while_a_full_run_fails(
    agent, told, outside, wrapped, request, seed
):
    """The set-up is in an ignored folder, so that only a run can show that it has broken."""
    choose = random.Random(f"{seed} {request.node.callspec.id}").choice
    steps, verdicts = [], {}

    def full_run_passes():
        files = tuple(path.read_text() for path in sorted(agent.path.rglob("*.py")))
        if files not in verdicts:
            verdicts[files] = run_pytest(agent.path, "-p", "no:cacheprovider") == 0
        return verdicts[files]

    for _ in range(20):
        way = choose(["hook", "hook", "hook", "files", "ambient run"])
        if edit := choose([None, None, None, "mend", "mend", "add.py", "mul.py", "set-up"]):
            files = {"add.py": "WORKS = True\n", "mul.py": "WORKS = True\n", "site/package.py": ""}
            if edit == "set-up":
                files, way = {"site/package.py": "import gone\n"}, choose(["hook", "ambient run"])
            write(agent.path, files if edit in ("mend", "set-up") else {edit: "WORKS = False\n"})
        if edit == "set-up" or choose([True, True, True, False]):
            run = f"{PYTEST} {choose(OPTIONS)} {choose(PICKS)}"
            command = choose(LINES[:-1] if way == "ambient run" else LINES)
            command = command.format(f"{wrapped} {run}" if way == "ambient run" else run)
            (agent.run if way == "hook" else outside)(command)
            steps.append((edit, way, command))
        steps.append((edit, shown := told() or ""))
        if shown.endswith("passed AGO (pytest)") and "failed" not in shown:
            assert full_run_passes(), "\n".join(map(str, steps))
    write(agent.path, {name: PROJECT[name] for name in ("add.py", "mul.py", "site/package.py")})
    agent.run(PYTEST)
    assert told() == "2 passed AGO (pytest)"
