"""A section's value and problems, when the next run has it in another form or not at all."""

import pytest

from ambient_awareness import Section, events
from ambient_awareness.config.loading import load_config
from ambient_awareness.events.base import owned_by
from ambient_awareness.service.local_pass import one_pass


class Stock(events.Event):
    left: int
    user: str | None = None


def stock(initial, fold=lambda value, event: event.left, **more):
    return [Section("Stock", [Stock], initial, fold, lambda value, now: f"{value}", **more)]


@pytest.mark.parametrize("user", [None, "ann"])
def test_a_pass_without_a_section_leaves_its_problems(user, make, tmp_path, clock):
    def problems(left):
        return [events.Problem(key="stock", text="sold out")] if left == 0 else []

    def brief():
        config = load_config({"sources": []})
        with one_pass(str(tmp_path), [], config, build=build) as aware:
            return aware.briefing(user or "default").text

    def build(paths, config, store):
        return make(store=store)

    sections = stock(5, problems=problems, per_user=bool(user))
    with make(store=tmp_path, extensions=sections) as aware:
        aware.emit(Stock(left=0, **owned_by(user)))
    (alert,) = aware.state.alerts.values()
    clock.advance(600)
    told = brief()
    print(told)
    assert "no longer checked" not in told and "Possibly out of date: stock" in told
    with make(store=tmp_path, extensions=sections) as aware:
        assert [(e.id, e.expires_at) for e in aware.state.alerts.values()] == [(alert.id, None)]
        assert "out of date" not in aware.briefing(user or "default").text
    brief()
    clock.advance(86_401)
    assert "expired, with no word of how it ended: sold out" in brief()
    assert "out of date" not in brief()


def test_a_stored_value_of_the_wrong_type_is_not_loaded(make, tmp_path, line):
    with make(store=tmp_path, extensions=stock(0)) as aware:
        aware.emit(Stock(left=3))
    with make(store=tmp_path, extensions=stock(())) as aware:
        assert line(aware.briefing(), "Stock") == "()"
        assert "expected tuple, found number" in aware.status()["faults"]["section Stock (store)"]


def test_a_fold_may_change_the_type(make, tmp_path, line):
    with make(store=tmp_path, extensions=stock("unknown")) as aware:
        aware.emit(Stock(left=3))
    with make(store=tmp_path, extensions=stock("unknown")) as aware:
        assert line(aware.briefing(), "Stock") == "3"
