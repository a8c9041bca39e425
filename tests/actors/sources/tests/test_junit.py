import os
import time
from datetime import UTC, datetime

import pytest

from ambient_awareness.actors.sources.tests import junit
from ambient_awareness.actors.sources.tests.results import Results
from tests.projects import write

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
def test_what_is_no_whole_report_is_passed_over_until_it_is_one(tmp_path, text):
    results = Results(str(tmp_path))
    write(tmp_path, {"junit.xml": text})
    os.mkfifo(tmp_path / "junit-pipe.xml")
    assert results.new() == []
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
        write(
            git.path, {"junit.xml": report(cases, group="", top='<testsuites name="jest tests">')}
        )
        dated(git.path / "junit.xml", seconds_ago)
        return look(aware)[0]

    dated(git.path / "a.txt", 600)
    dated(git.path, 600)
    aware = watch()
    jest({"a": FAILURE, "b": FAILURE, "c": ""}, 30)
    assert jest({"a": ""}, 20) == "1 passed AGO (jest), 1 earlier failure not cleared | failing: b"
    assert jest({"c": ""}, 10).endswith("failing: b")
    assert jest({"a": "", "renamed": "", "c": ""}, 0) == "3 passed AGO (jest)"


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
    monkeypatch.delattr(junit, "read_report")
    assert watch(store=tmp_path / "store").status()["sources"]["tests"]["state"] == "ok"


UNKNOWN = "outcome unknown AGO (pytest), as its report is unfinished or unreadable"
PYTEST = 'name="pytest"'


@pytest.mark.parametrize(
    "text",
    ["", report({"a": FAILURE})[:-20], report({"a\x1b": FAILURE}), report({"a": "x" * 2000})],
    ids=["empty", "cut", "control", "large"],
)
def test_an_unreadable_report_ends_the_result_before_it(git, watch, look, monkeypatch, text):
    def written(text, seconds_ago):
        write(git.path, {"junit.xml": text})
        dated(git.path / "junit.xml", seconds_ago)
        return look(aware)

    monkeypatch.setattr(junit, "MAX_BYTES", 1000)
    dated(git.path / "a.txt", 600)
    dated(git.path, 600)
    aware = watch()
    assert written(report({"a": ""}, PYTEST), 50)[0] == "1 passed AGO (pytest)"
    assert written(text, 40) == (UNKNOWN, [])
    assert written(report({"a": FAILURE}, PYTEST), 30)[1]
    assert written(text, 20)[0].startswith(f"{UNKNOWN}, 1 earlier failure not cleared")
    assert written(report({"a": ""}, PYTEST), 10)[0] == "1 passed AGO (pytest)"


@pytest.mark.slow
def test_a_report_that_stays_half_written_is_told_with_no_further_change(tmp_path, until):
    results = Results(str(tmp_path))
    write(tmp_path, {"junit.xml": report({"a": ""})[:-20], "test-data.xml": ""})
    assert results.new() == []
    (run,) = until(lambda: results.new(thorough=False), 20)
    assert (run.is_unreadable, run.passed, run.wrote) == (True, None, ("junit.xml",))


def test_counts_that_lack_a_class_say_so(git, watch, look):
    folder = git.path / "target/surefire-reports"
    write(
        folder, {"TEST-Tax.xml": report({"b": FAILURE})[:-20], "TEST-Cart.xml": report({"a": ""})}
    )
    for path in folder.iterdir():
        dated(path, 30)
    assert look(watch())[0].startswith("1 passed AGO (maven), leaving out a report that is")


def test_a_fixture_is_no_result_however_the_config_spells_its_hash(git):
    git("init", "--object-format=sha256", "long")
    top = git.path / "long"
    config = top / ".git/config"
    config.write_text(config.read_text().replace("objectformat = ", "objectFormat="))
    write(top, {"reports/junit.xml": report({"gross": FAILURE})})
    git("-C", "long", "add", ".")
    write(top, {"junit.xml": report({"net": ""})})
    assert [(run.passed, run.failed) for run in runs(top)] == [(1, 0)]
