from datetime import UTC, datetime
from pathlib import Path

import pytest

from ambient_awareness.actors.sources.forge.logs import first_error
from tests.actors.sources.forge.github import step

NOON = datetime(2026, 3, 5, 12, tzinfo=UTC)
OUTPUTS = Path(__file__).parents[3] / "coding" / "outputs"


@pytest.mark.parametrize(
    ("runner", "expected"),
    [
        ("go", "--- FAIL: TestGross (0.00s) --- FAIL: TestGross/high_rate (0.00s)"),
        ("gradle", "TaxTest > gross FAILED java.lang.AssertionError at TaxTest.java:3"),
        ("jest", "● tax › gross › adds the rate no"),  # noqa: RUF001
        ("mocha", "1) top: Error: no"),
        ("nextest", "FAIL [ 0.148s] (3/3) shop tax::gross"),
        ("vitest-verbose", "FAIL tax.test.mjs > tax > gross > adds the rate"),
    ],
)
def test_a_runners_first_failed_test(runner, expected):
    assert first_error(step((OUTPUTS / f"{runner}.txt").read_text("utf-8")), NOON) == expected


@pytest.mark.parametrize(
    ("before", "error"),
    [
        ("ValueError: logged\nERROR    shop:pay.py:3 logged", "FAILED a.py::test - KeyError: 'a'"),
        ("E   ImportError: no", "ERROR tests/test_a.py - ImportError: no"),
        ("", "FAIL: test_fee (test_pay.Pay.test_fee)"),
        ("a.py:1: note: see", "a.py:3: error: Name 'b' is not defined [name-defined]"),
        ("a.c:1:2: warning: unused", "a.c:3:5: error: expected ';'"),
        ("", "a.ts(3,1): error TS2304: Cannot find name 'b'."),
        ("warning: unused\n --> a.rs:1:1", "error[E0425]: cannot find `b`\n --> a.rs:2:5"),
        ("", "F401 [*] `os` imported but unused\n --> a.py:1:8"),
        ("Traceback (most recent call last):\n  raise ValueError(a)", "ValueError: no"),
        ("Collecting error-codes", "ERROR: No matching distribution found for nope"),
        ("npm error code ENOENT", "npm error syscall open"),
        ("error: retrying", "##[error]Input required and not supplied: token"),
    ],
)
def test_a_tools_first_error(before, error):
    expected = " ".join(error.removeprefix("##[error]").split())
    assert first_error(step(f"{before}\n{error}\nerror: later\ndone"), NOON) == expected


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_only_the_output_of_the_failed_step_counts(newline):
    log = step("error: was let fail", "11:59:59") + step("error: harmless", code=0)
    log += step("checking\n2 files would be reformatted\n", script="echo error: in the script")
    log += step("error: of a later step", "12:00:01")
    expected = "its output ends: 2 files would be reformatted"
    assert first_error(log.replace("\n", newline), NOON) == expected


def test_a_scripts_own_group_is_output():
    assert first_error(step("##[group]Run all\nerror: no\n##[endgroup]"), NOON) == "error: no"


@pytest.mark.parametrize("log", ["", "<html>", step(""), step("error: cut off", code=0)])
def test_an_exit_code_or_a_log_that_was_cut_is_no_error(log):
    assert first_error(log, NOON) is None
