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
    assert agent.edit("pay.py", "an attempt to mend it") == ""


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
    assert "error no longer reported in dev" in agent.read("pay.py")
