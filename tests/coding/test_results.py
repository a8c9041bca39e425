"""Real runs of the runners that are installed, and in `outputs/` what others printed."""

import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ambient_awareness.actors.sources.tests.results import Results
from ambient_awareness.coding.test_runs.results import runs_in, seconds_in
from ambient_awareness.coding.test_runs.runners import selections_of
from ambient_awareness.coding.tools.shell import commands_in
from ambient_awareness.events import TestsRan
from tests.programs import installed, program
from tests.projects import GROSS, PLAIN, shop, tax_tests, write

PYTEST = [sys.executable, "-m", "pytest"]
FAILED = f"FAILED {GROSS} - assert False\n1 failed, 2 passed in 0.03s\n"
RUSTUP_HOME = os.environ.get("RUSTUP_HOME", os.path.expanduser("~/.rustup"))


def read(command, output, code=None, **how):
    """The one run as an event, or `None`."""
    words = command.split() if isinstance(command, str) else command
    runs = runs_in(words, output, code, {}, **how)
    assert len(runs) < 2
    return TestsRan(workspace="/", **runs[0]) if runs else None


def gist(run):
    return run and (run.runner, run.passed, run.failed, sorted(run.failing))


def has_no_result(run):
    return not (run.passed or run.failed or run.failing) and run.succeeded is None


def printed(name):
    return (Path(__file__).parent / "outputs" / f"{name}.txt").read_text("utf-8")


@pytest.fixture
def real(tmp_path):
    """Runs a command. With `tail`, as if piped: only the last lines, and no exit code."""

    def real(*command, tail=0):
        done = subprocess.run(
            command,
            cwd=tmp_path,
            env=os.environ | PLAIN | {"CI": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        if tail:
            return read(command, "\n".join(done.stdout.splitlines()[-tail:]), shown="end")
        return read(command, done.stdout, done.returncode)

    return real


@pytest.mark.slow
@pytest.mark.parametrize("option", ["-q", "-v", "--color=yes", "-rA"])
def test_pytest_is_read_as_the_tests_source_reads_its_report(real, tmp_path, option):
    shop(tmp_path)
    odd = "import pytest\n@pytest.mark.parametrize('x', ['a - b'])\ndef test_x(x):\n"
    odd += "    print('FAILED no/such.py::test - x'); assert 0, 'hunter2] - [y'\n"
    write(tmp_path, {"tests/test_odd.py": odd})
    run = real(*PYTEST, option, "--junitxml=junit.xml")
    assert gist(run) == ("pytest", 2, 2, ["tests/test_odd.py::test_x[a - b]", GROSS])
    assert gist(run) in map(gist, Results(str(tmp_path)).new())
    assert (run.scope, run.succeeded) == ("all", False)
    assert len(run.passing) == (2 if option in ("-v", "-rA") else 0)


@pytest.mark.slow
def test_a_cut_or_missing_summary_gives_only_what_is_shown(real, tmp_path):
    shop(tmp_path)
    assert gist(real(*PYTEST, tail=1)) == ("pytest", 2, 1, [])
    run = real(*PYTEST, "-qq")
    assert (gist(run), run.scope) == (("pytest", None, None, [GROSS]), "unknown")
    assert real(*PYTEST, "-qq", "-k", "net").succeeded
    assert has_no_result(read("pytest", ""))
    assert read("pytest", "", 1).succeeded is False


@pytest.mark.slow
def test_a_file_that_cannot_be_collected_fails_and_clears_nothing(real, tmp_path):
    shop(tmp_path)
    write(tmp_path, {"tests/test_bad.py": "import nowhere"})
    run = real(*PYTEST)
    assert (gist(run), run.scope) == (("pytest", 0, 1, ["tests/test_bad.py"]), "unknown")


@pytest.mark.slow
def test_an_interrupted_run_is_no_success(real, tmp_path):
    shop(tmp_path)
    write(tmp_path, tax_tests("raise KeyboardInterrupt"))
    run = real(*PYTEST, tail=50)
    assert (run.passed, run.scope, run.succeeded) == (1, "some", None)
    assert has_no_result(real(*PYTEST, "tests/test_tax.py"))


@pytest.mark.slow
def test_a_pytest_that_runs_no_test_is_no_pass(real, tmp_path):
    shop(tmp_path)
    assert real(*PYTEST, "--version") is real(*PYTEST, "--co") is None
    assert real(*PYTEST, "--odd").could_not_start and real(*PYTEST, "nowhere.py").could_not_start
    assert has_no_result(real(*PYTEST, "-knothing"))


def test_a_runner_that_is_not_there_could_not_start(real):
    assert real(sys.executable, "-S", "-E", "-m", "pytest").could_not_start
    assert read("pytest", "bash: pytest: command not found", 127).could_not_start


@pytest.mark.parametrize("code", [1, None])
def test_a_coverage_gate_fails_the_command_and_no_test(code):
    output = "FAIL Required test coverage of 100% not reached. Total coverage: 80.00%\n"
    run = read("pytest --cov", output + "2 passed in 0.03s", code)
    assert (run.passed, run.failed, run.succeeded) == (2, 0, False)


@pytest.mark.parametrize(
    "command",
    ["cat test.log", "grep FAILED test.py", "echo pytest", "make lint", "npm ci", "test -f x"],
)
def test_a_command_that_only_shows_results_says_nothing(command):
    assert read(command, FAILED, 0) is None


@pytest.mark.slow
def test_a_script_is_known_by_its_output(real, tmp_path):
    shop(tmp_path)
    write(tmp_path, {"Makefile": f"test:\n\t{' '.join(PYTEST)}\ncheck:\n\tfalse\n"})
    run = real("make", "test")
    assert (gist(run), run.scope) == (("pytest", 2, 1, [GROSS]), "all")
    assert real("make", "check") is None


@pytest.mark.parametrize("command", ["tox -e py", "just test", "npm run test:unit", "sh test.sh"])
def test_a_pass_late_in_a_script_does_not_hide_a_failure(command):
    assert gist(read(command, FAILED + "3 passed in 0.1s", 1)) == ("pytest", 5, 1, [GROSS])


def test_of_two_runs_on_one_line_the_last_stands_alone_only_if_it_ran_the_first_again():
    output, first = FAILED + "3 passed in 0.1s", [["pytest", "a.py"]]
    for command in ("pytest", "pytest a.py"):
        assert gist(read(command, output, others=first)) == ("pytest", 3, 0, [])
    assert gist(read("pytest b.py", output, others=first)) == ("pytest", 5, 1, [GROSS])
    assert has_no_result(read("pytest", "3 passed in 0.1s", others=first))


@pytest.mark.parametrize(
    ("part", "whole", "is_within"),
    [
        ("pnpm test:spec a.test.ts", "pnpm test:spec", True),
        ("npm run test -- -t gross", "npm test", True),
        ("go test -v ./tax -run Gross", "go test ./...", True),
        ("cargo test gross -- --nocapture", "cargo test", True),
        ("mvn test -Dtest=TaxTest", "mvn -q test", True),
        ("pnpm test:spec a.test.ts", "pnpm test:spec b.test.ts", False),
        ("pnpm test:e2e", "pnpm test", False),
        ("go test -tags e2e ./tax", "go test ./...", False),
        ("cargo test -p tax", "cargo test", False),
        ("make test e2e", "make test", False),
        ("env ONLY=a make test", "env ONLY=b make test", False),
    ],
)
def test_a_command_has_the_tests_of_the_same_command_with_filters(part, whole, is_within):
    picked_by = selections_of(".", part.split()).values()
    assert (selections_of(".", whole.split())["selection"] in picked_by) == is_within


@pytest.mark.slow
def test_unittest(real, tmp_path):
    source = """import unittest
class Tax(unittest.TestCase):
    def test_net(self): pass
    def test_slow(self): self.skipTest("")
    def test_gross(self):
        for rate in (1, 2):
            with self.subTest(rate=rate): self.fail()
"""
    write(tmp_path, {"test_tax.py": source})
    run = real(sys.executable, "-m", "unittest", "-v")
    assert gist(run) == ("unittest", 1, 1, ["test_tax.Tax.test_gross"])
    assert (run.scope, run.passing) == ("all", ("test_tax.Tax.test_net",))
    run = real(sys.executable, "-m", "unittest", "-k", "net", tail=3)
    assert (gist(run), run.scope, run.succeeded) == (("unittest", 1, 0, []), "some", True)


@pytest.mark.slow
@pytest.mark.parametrize("reporter", ["tap", "spec"])
def test_node(real, tmp_path, reporter):
    program("node")
    source = """const { describe, it } = require("node:test");
describe("tax", () => {
  it("net", () => {});
  it.skip("slow", () => {});
  it.todo("later", () => { throw 1 });
  describe("gross", () => { it("adds #1", () => { throw 1 }) });
});"""
    write(tmp_path, {"tax.test.js": source})
    run = real("node", "--test", f"--test-reporter={reporter}")
    assert (gist(run), run.passing) == (("node", 1, 1, ["adds #1"]), ("net",))


@pytest.mark.slow
def test_cargo(real, tmp_path, monkeypatch):
    if not installed("cargo"):
        pytest.skip("needs cargo")
    monkeypatch.setenv("RUSTUP_HOME", RUSTUP_HOME)
    manifest = '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n'
    source = "mod tax { #[test] fn net() {} #[test] fn gross() { panic!() } }"
    write(tmp_path, {"Cargo.toml": manifest, "src/lib.rs": source})
    for option in ("--color=always", "-q", "--no-fail-fast"):
        assert gist(real("cargo", "test", option)) == ("cargo", 1, 1, ["tax::gross"])
    assert real("cargo", "test", "--no-fail-fast", tail=5).succeeded is False
    assert real("cargo", "test", "net").passing == ("tax::net",)
    assert has_no_result(real("cargo", "test", "nothing"))
    write(tmp_path, {"src/lib.rs": "#[test] fn net() {}"})
    end = real("cargo", "test", tail=3)  # It shows only that there are no doc-tests.
    assert (end.succeeded, end.passed, end.is_cut) == (True, None, True)
    assert has_no_result(real("cargo", "test", "nothing", tail=3))
    write(tmp_path, {"src/lib.rs": "/// ```\n/// ```\npub fn f() {}\n#[test] fn net() {}"})
    part, whole = real("cargo", "test", tail=5), real("cargo", "test")
    assert [(each.passed, each.is_cut) for each in (part, whole)] == [(1, True), (2, False)]
    write(tmp_path, {"src/lib.rs": "not rust"})
    assert real("cargo", "test").could_not_start


JEST = ["tax gross adds the rate", "top"]
VITEST = ["tax.test.mjs::tax > gross > adds the rate", "tax.test.mjs::top"]
GO = ["example.test/shop/tax::TestGross", "example.test/shop/tax::TestGross/high_rate"]


@pytest.mark.parametrize(
    ("command", "name", "expected", "passing"),
    [
        ("npx jest", "jest", ("jest", 2, 3, ["j/broken.test.js", *JEST]), None),
        ("npx jest", "jest-verbose", ("jest", 1, 2, JEST), "tax net"),
        ("vitest run", "vitest", ("vitest", 1, 3, ["broken.test.mjs", *VITEST]), None),
        ("vitest run", "vitest-verbose", ("vitest", 1, 2, VITEST), "tax.test.mjs::tax > net"),
        ("yarn mocha", "mocha", ("mocha", 1, 2, JEST), "tax net"),
        ("go test ./...", "go", ("go", None, 2, GO), None),
        ("go test -v ./...", "go-verbose", ("go", 3, 2, GO), "example.test/shop/cart::TestAdd"),
        ("cargo nextest run", "nextest", ("nextest", 2, 1, ["shop::tax::gross"]), "shop::tax::net"),
        ("./gradlew test", "gradle", ("gradle", 1, 1, []), None),
    ],
)
def test_other_runners_directly_and_through_a_script(command, name, expected, passing):
    for each in (command, "make test"):
        for output in (printed(name), printed(name).replace("\n", "\x1b[0m\r\n")):
            run = read(each, output)
            assert (gist(run), run.succeeded) == (expected, False)
            assert next(iter(run.passing), None) == passing


def test_go_with_nothing_but_packages():
    assert read("go test ./...", "ok  \tshop/cart\t(cached)\n").succeeded
    assert read("go test ./...", "ok  \tshop/cart\t0.1s\nFAIL\n").failed is None
    assert read("go test", "FAIL\tshop/tax [build failed]\nFAIL\n", 1).failing == ("shop/tax",)
    assert read("go test", "?   \tshop\t[no test files]\n", 0).passed == 0


def test_gradle_passes_only_when_its_test_task_ran():
    assert read("gradle test", "> Task :test\n\nBUILD SUCCESSFUL in 2s\n").succeeded
    assert read("gradle test", "> Task :test NO-SOURCE\n\nBUILD SUCCESSFUL in 2s\n", 0).passed == 0
    assert read(
        "gradle test", "> Task :compileTestJava FAILED\n\nBUILD FAILED in 2s\n", 1
    ).could_not_start


def test_maven_adds_up_its_modules_and_keeps_failsafe_apart():
    output = """[INFO] --- surefire:3.2.5:test (default-test) @ cart ---
[INFO] Tests run: 2, Failures: 0, Errors: 0, Skipped: 0, Time elapsed: 0.1 s -- in shop.CartTest
[INFO] Tests run: 2, Failures: 0, Errors: 0, Skipped: 0
[INFO] --- failsafe:3.2.5:integration-test (default) @ cart ---
[INFO] Tests run: 1, Failures: 0, Errors: 0, Skipped: 0
[INFO] --- maven-surefire-plugin:2.22.2:test (default-test) @ tax ---
[ERROR] shop.TaxTest.gross(int)[1] -- Time elapsed: 0.003 s <<< FAILURE!
[ERROR] net(shop.TaxTest)  Time elapsed: 0.01 s  <<< ERROR!
[ERROR] Tests run: 4, Failures: 1, Errors: 1, Skipped: 1
"""
    runs = runs_in(["./mvnw", "install"], output, 1)
    assert [gist(TestsRan(workspace="/", **each)) for each in runs] == [
        ("maven", 3, 2, ["shop.TaxTest#gross(int)[1]", "shop.TaxTest#net"]),
        ("maven failsafe", 1, 0, []),
    ]
    assert read("mvn test", "[INFO] No tests to run.\n[INFO] BUILD SUCCESS\n", 0).passed == 0


@pytest.mark.parametrize(
    "piece", [" ", "1 a", "a::", "\x1b]", "\x1b[1", "FAIL (1", " FAIL  a > ", "  ✓ a", "a.", "a\n"]
)
def test_time_grows_with_the_length_and_no_faster(piece):
    output = piece * (100_000 // len(piece)) + f"\n{piece * (390 // len(piece))}x" * 250
    began = time.process_time()
    assert has_no_result(read("make test", output))
    assert time.process_time() - began < 3


def test_no_folder_is_one_that_the_system_would_refuse():
    for line in ("cd ~a\0; pytest", "cd \ud800; pytest", "cd a;" * 3000 + "pytest"):
        folder = os.fsencode(commands_in(line, "/")[-1].folder)
        assert b"\0" not in folder and len(folder) <= 1000


LINES = sorted(
    {
        e
        for path in (Path(__file__).parent / "outputs").iterdir()
        for e in path.read_text("utf-8").splitlines()
    }
    | {*FAILED.splitlines(), "3 passed in 0.1s", "test result: ok. 1 passed; 0 failed", "OK"}
)
RUNNERS = ["pytest", "jest", "vitest", "mocha", "go test", "cargo test", "gradle test", "make test"]


@pytest.mark.slow
@given(
    st.sampled_from(RUNNERS),
    st.lists(st.sampled_from(LINES) | st.text(max_size=30), max_size=30).map("\n".join),
    st.sampled_from([None, 0, 1, 4, 127]),
)
def test_any_output_gives_valid_runs_and_none_succeeds_against_the_evidence(command, output, code):
    assert (seconds_in(output) or 0) >= 0
    for fields in runs_in(command.split(), output, code, {}):
        run = TestsRan(workspace="/", **fields)
        assert not (run.succeeded and (code or run.failed))


@pytest.mark.slow
@given(
    st.lists(
        st.lists(st.text("ab ;&|<>()#$`'\"\\", min_size=1, max_size=6), max_size=3),
        min_size=1,
        max_size=4,
    ),
    st.sampled_from([";", " && ", " || ", " | ", "\n"]),
    st.text("ab ;&|<>()#$`'\"\\\n=", max_size=30),
)
def test_a_quoted_word_never_splits_a_command_and_any_line_can_be_tried(commands, between, noise):
    line = between.join(shlex.join([f"run{at}", *words]) for at, words in enumerate(commands))
    assert [(each.program, len(each.words)) for each in commands_in(line, "/")] == [
        (f"run{at}", len(words) + 1) for at, words in enumerate(commands)
    ]
    assert all(each.words or each.writes for each in commands_in(noise, "/") or ())
