import pytest

from ambient_awareness.events import Task, TestsRan
from tests.projects import ageless

DAY = 86_400


def ran(**fields):
    return TestsRan(**{"workspace": "/shop", "runner": "go"} | fields)


@pytest.fixture
def told(sim, line):
    return lambda label="Tests", **how: ageless(line(sim.briefing(**how).text, label))


@pytest.mark.parametrize(("failed", "days"), [(0, 1), (1, 7)])
def test_an_old_result_is_no_longer_said(sim, told, failed, days):
    sim.emit(ran(failed=failed, passed=2))
    sim.advance(days * DAY - 60)
    assert "2 passed" in told()
    sim.advance(120)
    assert told() is None


def test_a_pass_of_some_leaves_a_failure_that_has_no_name(sim, told):
    for fields, expected in [
        ({"succeeded": False}, "failed AGO (go)"),
        *[
            (
                {"succeeded": True, "scope": "some"},
                "passed AGO (go, only some tests), an earlier failure not cleared",
            )
        ]
        * 2,
        ({"succeeded": True}, "passed AGO (go)"),
    ]:
        sim.advance(10)
        sim.emit(ran(**fields))
        assert told() == expected


@pytest.mark.parametrize("order", [1, -1])
def test_witnesses_of_one_run_agree_in_any_order_and_are_one_piece_of_news(sim, told, order):
    now = sim.state.now
    witnesses = [
        ran(began=now - 9, ended=now - 1, succeeded=False, scope="some"),
        ran(evidence="report", ended=now - 2, failed=1, passed=4, failing=("a",)),
        ran(evidence="cache", ended=now - 2, on_record=("b", "a"), on_record_count=2),
    ]
    for each in witnesses[::order]:
        sim.emit(each)
    summary = "1 failed, 4 passed{} (go, only some tests), 1 earlier failure not cleared"
    assert told() == summary.format(" AGO") + " | failing: a, b"
    assert told("Since last chat") == f"tests: {summary.format('')}: a, b"


def test_a_late_witness_of_an_older_run_changes_nothing(sim, told):
    sim.emit(ran(succeeded=True))
    sim.emit(ran(evidence="report", ended=sim.state.now - 60, failed=1, failing=("a",)))
    assert told() == "passed AGO (go)"


def test_many_suites_show_their_failures_first(sim, told):
    for number in range(5):
        sim.advance(10)
        failing = () if number else ("a",)
        sim.emit(ran(folder=f"p{number}", passed=1, failed=len(failing), failing=failing))
    assert told().startswith("1 failed, 1 passed AGO (go in p0); 1 passed AGO (go in p4); ")
    assert told().endswith("; 2 more ran | failing: a")


def test_a_command_that_fails_though_its_tests_pass_keeps_its_task(sim, told):
    began = sim.state.now - 5
    sim.emit(ran(evidence="report", failed=0, passed=3))
    sim.emit(ran(began=began, succeeded=False, task="check"))
    sim.emit(Task(name="check", status="failed", began=began))
    assert told("Tasks", profile="coding") == "check failed AGO"


def test_a_task_began_when_it_was_first_reported_as_running(sim):
    began = sim.state.now
    for status in ("running", "running", "passed"):
        sim.emit(Task(name="build", status=status))
        sim.advance(10)
    assert [task.began for task in sim.state.tasks.values()] == [began]


def test_a_run_dated_in_the_future_hides_no_later_one(sim, told):
    sim.emit(ran(succeeded=True, ended=sim.state.now + DAY))
    sim.advance(10)
    sim.emit(ran(succeeded=False))
    assert told() == "failed AGO (go)"


@pytest.mark.parametrize("named", [{"failed": 1, "failing": ("tax",)}, {}])
def test_a_pass_of_the_very_tests_that_failed_clears_their_failure(sim, told, named):
    def after(selection, **fields):
        sim.advance(10)
        sim.emit(ran(scope="some", selection=selection, **fields))
        return told()

    after("tax", succeeded=False, **named)
    for other in ("cart", None):
        assert "earlier failure not cleared" in after(other, succeeded=True)
    assert after("tax", succeeded=True) == "passed AGO (go, only some tests)"
    assert after("cart", succeeded=True) == "passed AGO (go, only some tests)"

    after("tax", succeeded=False, **named)
    after("cart", succeeded=False)
    assert "earlier failure not cleared" in after("cart", succeeded=True)


def test_neither_a_larger_run_nor_time_clears_a_failure(sim, told):
    sim.emit(ran(failed=1, failing=("tax",), passed=1, selection="a"))
    sim.advance(2 * DAY)
    sim.emit(ran(failed=0, passed=10, succeeded=True, selection="b"))
    assert told() == "10 passed AGO (go), 1 earlier failure not cleared | failing: tax"


def test_failures_that_were_only_counted_stand_too(sim, told):
    sim.emit(ran(failed=3, passed=1, selection="a"))
    sim.advance(10)
    sim.emit(ran(failed=0, passed=10, succeeded=True, selection="b"))
    assert told() == "10 passed AGO (go), an earlier failure not cleared"


def test_the_same_tests_run_again_leave_only_those_that_still_fail(sim, told):
    sim.emit(ran(failed=2, failing=("tax", "cart"), passed=1, selection="a"))
    sim.advance(10)
    sim.emit(ran(failed=1, failing=("tax",), passed=2, selection="a"))
    assert told() == "1 failed, 2 passed AGO (go) | failing: tax"


def test_counts_from_a_part_of_the_output_say_so(sim, told):
    sim.emit(ran(failed=0, passed=1, succeeded=True, is_cut=True))
    assert told() == "1 passed AGO (go), going by a part of its output"
