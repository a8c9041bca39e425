import os
import time
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ambient_awareness.actors.sources.tests import junit
from ambient_awareness.actors.sources.tests.results import Results
from tests.projects import ageless, write

FAILURE = '<failure message="private">private</failure><system-out>private</system-out>'


def report(cases, suite="", group="shop.TaxTest", top="<testsuites>"):
    body = "".join(
        f'<testcase classname="{group}" name="{name}">{inside}</testcase>'
        for name, inside in cases.items()
    )
    return f"{top}<testsuite {suite}>{body}</testsuite></testsuites>"


def dated(path, seconds_ago):
    os.utime(path, (when := time.time() - seconds_ago, when))
    return when


def leave_report(top, text, seconds_ago):
    """In one step, as a turn wakes the source, which must not see it before it is dated."""
    write(top.parent, {"draft.xml": text})
    dated(top.parent / "draft.xml", seconds_ago)
    os.replace(top.parent / "draft.xml", top / "junit.xml")


def runs(top):
    return Results(str(top)).new()


@pytest.mark.parametrize(
    ("path", "runner", "folder", "name"),
    [
        ("junit.xml", "junit", "", "shop.TaxTest::gross"),
        ("packages/web/test-results/e2e.xml", "junit", "packages/web", "shop.TaxTest::gross"),
        ("packages/web/target/surefire-reports/TEST-a.xml", "maven", "", "shop.TaxTest#gross"),
        ("build/test-results/test/TEST-a.xml", "gradle", "", "shop.TaxTest::gross"),
        ("target/nextest/ci/junit.xml", "nextest", "", "shop.TaxTest::gross"),
    ],
)
def test_a_report_in_a_usual_place_gives_names_and_no_output(tmp_path, path, runner, folder, name):
    cases = {"gross": FAILURE, "net": "", "later": "<skipped/>", "shaky": "<flakyFailure/>"}
    results = Results(str(tmp_path))
    assert results.new() == []
    write(tmp_path, {path: report(cases), "packages/web/package.json": "{}"})
    (run,) = results.new(thorough=False)
    assert (run.runner, run.folder, run.failing) == (runner, folder, (name,))
    assert (run.failed, run.passed) == (1, 2) and "private" not in repr(run)
    assert results.new() == []


def test_a_fixture_is_no_result(git):
    text = report({"gross": FAILURE})
    write(git.path, {"reports/junit.xml": text})
    git("add", ".")
    write(git.path, {"tests/data/junit.xml": text, "tests/data/package.json": "{}"})
    assert runs(git.path) == []
    git("rm", "--cached", "reports/junit.xml")
    assert len(runs(git.path)) == 1


@pytest.mark.parametrize(
    "text",
    [
        report({"gross": ""})[:-20],
        "<coverage><testcase name='a'/></coverage>",
        '<!DOCTYPE t [<!ENTITY a "b">]>' + report({"&a;": ""}),
        '<?xml version="1.0" encoding="nothing"?>' + report({"a": ""}),
        "<testsuite>" * 100 + "</testsuite>" * 100,
    ],
    ids=["half written", "other XML", "entities", "encoding", "deep"],
)
def test_what_is_no_whole_report_has_no_counts_until_it_is_one(tmp_path, text):
    results = Results(str(tmp_path))
    write(tmp_path, {"junit.xml": text})
    os.mkfifo(tmp_path / "junit-pipe.xml")
    assert all(run.is_unreadable and run.passed is None for run in results.new())
    write(tmp_path, {"junit.xml": report({"gross": FAILURE})})
    assert [run.failed for run in results.new(thorough=False)] == [1]


@pytest.mark.parametrize("form", ["zone", "utc", "local", "end", "none", "nonsense"])
def test_a_run_began_when_its_timestamp_or_its_duration_says(tmp_path, monkeypatch, form):
    monkeypatch.setenv("TZ", "JST-9")
    time.tzset()
    try:
        began = datetime.fromtimestamp(time.time() - 100, UTC)
        stamp = {
            "zone": began.isoformat(),
            "utc": began.replace(tzinfo=None).isoformat(),
            "local": began.astimezone().replace(tzinfo=None).isoformat(),
            "end": datetime.now(UTC).isoformat(),
        }.get(form, form)
        took = 40 if form in ("zone", "utc", "local") else 100
        suite = f'time="{took}"' + ("" if form == "none" else f' timestamp="{stamp}"')
        write(tmp_path, {"junit.xml": report({"a": ""}, suite)})
        assert runs(tmp_path)[0].began == pytest.approx(began.timestamp(), abs=3)
    finally:
        monkeypatch.undo()
        time.tzset()


def test_a_run_of_one_class_leaves_the_failure_of_another(git, watch, look):
    folder = git.path / "target/surefire-reports"
    write(folder, {"TEST-Tax.xml": report({"gross": FAILURE}), "TEST-Cart.xml": report({"a": ""})})
    for path in (git.path / "a.txt", *folder.iterdir(), folder, folder.parent, git.path):
        dated(path, 600 if path.name == "a.txt" else 300)
    aware = watch()
    assert look(aware)[0] == "1 failed, 1 passed AGO (maven) | failing: shop.TaxTest#gross"
    write(folder, {"TEST-Cart.xml": report({"a": ""})})
    told = "1 passed AGO (maven), 1 earlier failure not cleared | failing: shop.TaxTest#gross"
    assert look(aware)[0] == told


def test_a_smaller_report_clears_only_the_failures_that_it_passed(git, watch, look):
    def jest(cases, seconds_ago):
        text = report(cases, group="", top='<testsuites name="jest tests">')
        leave_report(git.path, text, seconds_ago)
        return look(aware)[0]

    dated(git.path / "a.txt", 600)
    dated(git.path, 600)
    aware = watch()
    jest({"a": FAILURE, "b": FAILURE, "c": ""}, 30)
    assert jest({"a": ""}, 20) == "1 passed AGO (jest), 1 earlier failure not cleared | failing: b"
    assert jest({"c": ""}, 10).endswith("failing: b")
    assert jest({"a": "", "other": "", "c": ""}, 5).endswith("failing: b")
    many = {f"n{number}": "" for number in range(400)}
    assert jest(many | {"b": ""}, 0) == "401 passed AGO (jest, perhaps not all tests)"


def test_reports_that_are_known_are_read_again_only_when_one_of_their_build_changes(tmp_path):
    tax, cart = (f"{name}/target/surefire-reports/TEST-a.xml" for name in ("tax", "cart"))
    write(tmp_path, {"tax/pom.xml": "", "cart/pom.xml": "", tax: report({"gross": FAILURE})})
    write(tmp_path, {cart: report({"add": ""})})
    dated(tmp_path / tax, 300), dated(tmp_path / cart, 290)
    results = Results(str(tmp_path), {run.ended for run in runs(tmp_path)})
    assert results.new() == []
    write(tmp_path, {cart: report({"add": ""})})
    (run,) = results.new(thorough=False)
    assert (run.passed, run.failed, run.on_record) == (1, 0, ("shop.TaxTest#gross",))


@pytest.mark.parametrize("name", ["shop", "shop\x1b[0m"], ids=["plain", "respelt"])
def test_a_restart_reads_no_report_that_is_known(git, watch, tmp_path, monkeypatch, name):
    git.path = git.path.rename(tmp_path / name)
    write(git.path, {"junit.xml": report({"gross": FAILURE})})
    watch(store=tmp_path / "store").stop()
    monkeypatch.delattr("ambient_awareness.actors.sources.tests.results.read_report")
    assert watch(store=tmp_path / "store").status()["sources"]["tests"]["state"] == "ok"


UNKNOWN = "outcome unknown AGO (pytest), as its report is unfinished or unreadable"
PASSED = "1 passed AGO (pytest, perhaps not all tests)"
PYTEST = 'name="pytest"'


@pytest.mark.parametrize(
    "text",
    ["", report({"a": FAILURE})[:-20], report({"a\x1b": FAILURE}), report({"a": "x" * 2000})],
    ids=["empty", "cut", "control", "large"],
)
def test_an_unreadable_report_ends_the_result_before_it(git, watch, look, monkeypatch, text):
    def written(text, seconds_ago):
        leave_report(git.path, text, seconds_ago)
        return look(aware)

    monkeypatch.setattr(junit, "MAX_BYTES", 1000)
    dated(git.path / "a.txt", 600)
    dated(git.path, 600)
    aware = watch()
    assert written(report({"a": ""}, PYTEST), 50)[0] == PASSED
    assert written(text, 40) == (UNKNOWN, [f"tests: {UNKNOWN.replace(' AGO', '')}"])
    assert written(report({"a": FAILURE}, PYTEST), 30)[1]
    assert written(text, 20)[0].startswith(f"{UNKNOWN}, 1 earlier failure not cleared")
    assert written(report({"a": ""}, PYTEST), 10)[0] == PASSED


def test_a_half_written_report_is_told_at_once(tmp_path):
    write(tmp_path, {"junit.xml": report({"a": ""})[:-20], "test-data.xml": ""})
    (run,) = runs(tmp_path)
    assert (run.is_unreadable, run.passed, run.wrote) == (True, None, ("junit.xml",))


CTEST = """<testsuite name="(empty)" tests="4" failures="0" disabled="1" skipped="2">
<testcase name="ok" classname="ok" status="run"/>
<testcase name="off" classname="off" status="disabled"/>
<testcase name="gone" classname="gone" status="notrun">
<skipped message="Unable to find executable"/></testcase>
<testcase name="skip" classname="skip" status="notrun">
<skipped message="SKIP_RETURN_CODE=1"/></testcase></testsuite>"""
RERUNS = """<testsuite name="pytest" failures="1"><testcase name="a"/><testcase name="a"/>
<testcase name="a"><failure/></testcase><testcase name="b"/></testsuite>"""
OUTSIDE = '<testsuite errors="1"><testcase name="a"/></testsuite>'


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (CTEST, "1 could not run, 1 passed, 2 skipped AGO (junit) | failing: gone"),
        (RERUNS, "1 failed, 1 passed AGO (pytest) | failing: a"),
        (OUTSIDE, "1 failed, 1 passed AGO (junit)"),
    ],
    ids=["ctest", "reruns", "outside any test"],
)
def test_only_a_test_that_ran_and_passed_is_counted_as_passed(tmp_path, sim, line, text, expected):
    write(tmp_path, {"junit.xml": text})
    sim.emit(*runs(tmp_path))
    assert ageless(line(sim.briefing().text, "Tests")) == expected


@pytest.mark.slow
@given(st.lists(st.sampled_from(["", FAILURE, "<error/>", "<skipped/>"])), st.integers(1, 200))
def test_each_test_is_counted_once_and_a_cut_report_counts_none(tmp_path, insides, cut):
    text, path = report(dict(enumerate(insides))), tmp_path / "junit.xml"
    path.write_text(text)
    read = junit.read_report(str(path), True)
    assert (read.passed, read.skipped) == (insides.count(""), insides.count("<skipped/>"))
    assert read.passed + read.skipped + read.failed == len(insides)
    path.write_text(text[:-cut])
    read = junit.read_report(str(path), True)
    assert (read.is_unreadable, read.passed) == (True, 0)


def test_counts_that_lack_a_class_say_so(git, watch, look):
    folder = git.path / "target/surefire-reports"
    write(
        folder, {"TEST-Tax.xml": report({"b": FAILURE})[:-20], "TEST-Cart.xml": report({"a": ""})}
    )
    for path in folder.iterdir():
        dated(path, 30)
    assert look(watch())[0].startswith("1 passed AGO (maven, perhaps not all tests), leaving out")


def test_a_fixture_is_no_result_however_the_config_spells_its_hash(git):
    git("init", "--object-format=sha256", "long")
    top = git.path / "long"
    config = top / ".git/config"
    config.write_text(config.read_text().replace("objectformat = ", "objectFormat="))
    write(top, {"reports/junit.xml": report({"gross": FAILURE})})
    git("-C", "long", "add", ".")
    write(top, {"junit.xml": report({"net": ""})})
    assert [(run.passed, run.failed) for run in runs(top)] == [(1, 0)]
