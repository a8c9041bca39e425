import pytest

from ambient_awareness import events


@pytest.fixture
def error(watching):
    def error(place=None, **fields):
        found = {"id": "a", "reason": "KeyError: 'currency'", "place": place} | fields
        watching.emit(events.ErrorsLogged(log="dev", errors=[found]))
        watching.flush()

    return error


def test_an_error_after_its_edit_names_the_edit_and_is_told_once(agent, error):
    agent.edit("tax.py")
    agent.edit("pay.py")
    error()
    told = agent.read("tax.py")
    assert told.splitlines()[1].endswith(", new, since your edit of pay.py")
    assert len(told.splitlines()) == 2
    error()
    assert agent.edit("tax.py", "something else") == ""
    error()
    assert agent.read("tax.py") == ""


def test_the_edit_of_the_file_that_the_error_names_is_preferred(agent, error):
    agent.edit("tax.py")
    agent.edit("pay.py")
    error("tax.py:3")
    assert "since your edit of tax.py" in agent.read("tax.py")


def test_an_error_from_before_its_edit_is_not_laid_to_it(agent, error):
    error()
    told = agent.edit("pay.py")
    assert "KeyError" in told and "your edit" not in told


@pytest.mark.parametrize("name", ["pay.py", "tax.py"])
def test_nor_is_one_that_follows_somebody_elses_edit(agent, error, outside, name):
    agent.edit("pay.py")
    outside(f"echo 'by a person' >> {name}")
    error()
    told = agent.read("other.py")
    assert "KeyError" in told and "since your edit" not in told


def test_it_hears_when_the_build_is_mended(agent, error, watching):
    error(is_lasting=True)
    agent.read("pay.py")
    watching.emit(events.ErrorsLogged(log="dev", over=["a"]))
    watching.flush()
    assert "Errors: dev: 1 error gone, none left" in agent.read("pay.py")


def test_the_same_break_after_a_mend_is_told_each_time(agent, error):
    for round in range(5):
        agent.edit("pay.py", f"broken {round}")
        error("pay.py:2")
        assert "since your edit of pay.py" in agent.read("pay.py")
        assert agent.edit("pay.py", "mended") == ""


def test_many_errors_are_one_row_and_moving_lines_is_no_news(agent, watching):
    def build(line, numbers):
        errors = [
            {
                "id": f"e{n}",
                "reason": f"TS2304: no x{n}",
                "place": f"cart.ts:{line}",
                "is_lasting": True,
            }
            for n in numbers
        ]
        watching.emit(events.ErrorsLogged(log="types", errors=errors))
        watching.flush()
        return agent.read("cart.ts")

    agent.edit("cart.ts")
    told = build(1, range(14))
    assert told.count("since your edit") == 1 and "(+11 more)" in told
    agent.edit("cart.ts", "moved down")
    assert build(5, range(14)) == ""


def test_a_save_that_is_seen_half_done_is_one_edit(agent, error, watching):
    def save():
        (agent.path / "cart.ts").write_text("")
        assert watching.engine.catch_up(30)
        (agent.path / "cart.ts").write_text("moved down")

    agent.edit("cart.ts")
    error("cart.ts:1", is_lasting=True)
    assert "KeyError" in agent.read("cart.ts")
    agent.use(save, edits=["cart.ts"])
    error("cart.ts:5", is_lasting=True)
    assert agent.read("cart.ts") == ""


def test_a_test_that_fails_in_another_way_is_told(agent, error):
    error(is_lasting=True, reason="adds fails: expected -1 to be 3")
    agent.read("sum.ts")
    error(is_lasting=True, reason="adds fails: expected 2 to be 3")
    assert "expected 2 to be 3, changed" in agent.read("sum.ts")


def test_the_errors_of_its_own_command_are_no_echo(agent, error):
    command = "ambient run --errors --name dev -- make"
    assert agent.use(lambda: error(is_lasting=True), command=command) == ""
    assert agent.read("pay.py") == ""


def test_a_conversation_that_begins_or_is_compacted_hears_what_stands(new_agent, error):
    error(is_lasting=True)
    agent = new_agent()
    assert agent.prompt().count("KeyError") == 1
    assert "KeyError" not in agent.prompt()
    agent.hook("lost")
    assert agent.prompt().count("KeyError") == 1


@pytest.mark.parametrize("pattern", ["alerts:logs:dev", "pay.py"])
def test_a_log_or_a_file_can_be_muted(new_agent, error, pattern):
    agent = new_agent(mute=[pattern])
    agent.prompt()
    error("pay.py:2")
    assert agent.read("a.txt") == ""


def test_an_error_whose_file_has_changed_since_is_not_told(new_agent, error, outside):
    error("pay.py:2", is_lasting=True)
    outside("echo mended > pay.py")
    assert "KeyError" not in new_agent().prompt()


def test_an_error_that_was_held_back_is_told_when_its_watcher_repeats_it(new_agent, error, outside):
    error("pay.py:2", is_lasting=True)
    outside("echo still broken > pay.py")
    agent = new_agent()
    agent.prompt()
    error("pay.py:2", is_lasting=True)
    assert "KeyError" in agent.read("a.txt")


def test_a_test_that_passed_in_between_fails_again(agent, error, watching):
    error(is_lasting=True, reason="adds fails: expected -1 to be 3")
    agent.read("sum.ts")
    watching.emit(events.ErrorsLogged(log="dev", over=["a"]))
    watching.flush()
    agent.read("sum.ts")
    error(is_lasting=True, reason="adds fails: expected 2 to be 3")
    assert "expected 2 to be 3, again" in agent.read("sum.ts")


def test_a_failed_request_is_not_told_once_its_cause_is_mended(new_agent, watching, outside):
    cause = {"id": "a", "reason": "KeyError: 'currency'", "place": "pay.py:2"}
    request = {"id": "b", "reason": "HTTP 500 for GET /pay"}
    watching.emit(events.ErrorsLogged(log="dev", errors=[cause, request]))
    watching.flush()
    outside("echo mended > pay.py")
    assert "Errors" not in new_agent().prompt()


@pytest.mark.parametrize(("name", "is_gone"), [("tax.ts", True), ("syntax.ts", False)])
def test_making_the_file_that_vite_lacked_ends_its_error(agent, error, name, is_gone):
    error("cart.ts:1", is_lasting=True, reason='Failed to resolve import "./tax" from "cart.ts".')
    agent.read("cart.ts")
    assert ("1 error gone, none left" in agent.edit(name)) == is_gone


def test_none_left_is_not_said_beside_a_new_error(agent, error, watching):
    error(is_lasting=True, id="build")
    agent.read("pay.py")
    watching.emit(events.ErrorsLogged(log="dev", over=["build"]))
    error()
    assert "1 error gone, 1 left" in agent.read("pay.py")
