import os
import time

import pytest

from ambient_awareness.actors.sources.tests.results import Results
from ambient_awareness.state.workspace.tests import failing_tests
from tests.projects import GROSS, run_pytest, shop, tax_tests, write

pytestmark = pytest.mark.slow


@pytest.fixture
def top(git):
    shop(git.path)
    return git.path


def on_record(top):
    return [(run.folder, *run.on_record) for run in Results(str(top)).new()]


def test_a_failure_is_followed_from_the_first_look_to_its_fix(top, watch, look):
    run_pytest(top)
    aware = watch()
    assert look(aware) == (f"1 failed AGO (pytest) | failing: {GROSS}", [])
    assert not aware.briefing(profile="customer").text.count("test")

    write(top, tax_tests("pass"))
    assert look(aware) == (f"1 failed AGO (pytest), 1 file changed since | failing: {GROSS}", [])

    run_pytest(top, "tests/test_cart.py")
    assert look(aware) == (
        f"ran AGO (pytest), 1 earlier failure not cleared | failing: {GROSS}",
        [f"tests: ran (pytest), 1 earlier failure not cleared: {GROSS}"],
    )

    run_pytest(top)
    clear = "(pytest), no failure on record"
    assert look(aware) == (f"ran AGO {clear}", [f"tests: ran {clear}"])
    assert look(aware)[1] == []


def test_a_run_with_a_cache_and_a_report_is_told_once(top, watch, look):
    aware = watch()
    assert look(aware) == (None, [])
    run_pytest(top, "--junitxml=junit.xml")
    assert look(aware) == (
        f"1 failed, 2 passed AGO (pytest) | failing: {GROSS}",
        [f"tests: 1 failed, 2 passed (pytest): {GROSS}"],
    )
    run_pytest(top, "--junitxml=junit.xml", "tests/test_cart.py")
    told = f"1 passed AGO (pytest), 1 earlier failure not cleared | failing: {GROSS}"
    assert look(aware)[0] == told


def test_after_a_restart_only_a_run_made_meanwhile_is_news(top, watch, look, tmp_path):
    def news():
        aware = watch(store=tmp_path / "store")
        heard = look(aware)[1]
        aware.stop()
        return heard

    assert news() == []
    run_pytest(top, "--junitxml=reports/unit.xml")
    assert news() == [f"tests: 1 failed, 2 passed (pytest): {GROSS}"]
    assert news() == []


def test_a_file_that_changes_during_a_run_is_seen_from_the_cache(top, watch, look):
    run_pytest(top)
    nodeids = top / ".pytest_cache/v/cache/nodeids"
    for path in (nodeids, *nodeids.parents[:2]):
        os.utime(path, (time.time() - 60,) * 2)
    write(top, tax_tests("open('a.txt', 'w').write('broken'); __import__('time').sleep(0.02)"))
    run_pytest(top)
    if nodeids.stat().st_atime < time.time() - 50:
        pytest.skip("this file system does not note reads")
    assert look(watch())[0].endswith(", up to 1 file changed since it began")


def test_a_failure_of_a_test_that_is_gone_is_dropped(top):
    more = "class TestPay:\n    def test_a(self): assert 0\n    def test_b(self): assert 0\n"
    heir = "from test_pay import TestPay as Base\nclass TestHeir(Base): pass\n"
    write(top, {"tests/test_pay.py": more, "tests/test_heir.py": heir, "tests/test_bad.py": "1 +"})
    run_pytest(top, "--continue-on-collection-errors")
    (top / "tests/test_tax.py").unlink()
    write(top, {"tests/test_pay.py": more.replace("test_b", "test_c")})
    kept = on_record(top)[0]
    assert {"tests/test_bad.py", "tests/test_heir.py::TestHeir::test_a"} < set(kept)
    assert [n for n in kept if "pay" in n or "tax" in n] == ["tests/test_pay.py::TestPay::test_a"]


def test_a_sub_project_with_a_cache_of_its_own_choosing_is_found(git, watch, look):
    aware, api = watch(), git.path / "services/api"
    shop(api)
    write(api, {"pytest.ini": "[pytest]\ncache_dir = .cache/pytest\n"})
    run_pytest(api)
    assert look(aware)[0] == f"1 failed AGO (pytest in services/api) | failing: {GROSS}"


def test_many_failures_are_counted_exactly_and_few_are_named(top, watch, look):
    many = "import pytest\n@pytest.mark.parametrize('n', range(320))\ndef test_n(n): assert 0\n"
    write(top, {"tests/test_tax.py": many})
    run_pytest(top, "--tb=no")
    aware = watch()
    told = look(aware)[0]
    assert told.startswith("320 failed AGO") and told.endswith("test_n[2] (+317 more)")
    rows, unnamed = failing_tests(aware.state)
    assert (len(rows), unnamed, rows[299].name) == (300, 20, "tests/test_tax.py::test_n[299]")


@pytest.mark.parametrize("text", ['{"tests/test_tax.py": tr', "[1]", "", None])
def test_a_broken_cache_is_not_taken_for_a_clean_one(top, text):
    write(top, {".pytest_cache/v/cache/nodeids": "[]"})
    lastfailed = top / ".pytest_cache/v/cache/lastfailed"
    os.mkfifo(lastfailed) if text is None else lastfailed.write_text(text)
    results = Results(str(top))
    assert results.new() == []
    lastfailed.unlink()
    lastfailed.write_text(f'{{"{GROSS}": true}}')
    assert [run.on_record for run in results.new()] == [(GROSS,)]
    assert results.new() == []
