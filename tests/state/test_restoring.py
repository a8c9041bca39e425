from ambient_awareness import events
from ambient_awareness.events.core import Settings
from ambient_awareness.scenarios import replay
from ambient_awareness.state.restoring import restore


def test_a_lowered_max_users_holds_from_the_start_and_loses_nobody(make, clock, tmp_path):
    store, record = tmp_path / "store", tmp_path / "r.jsonl"
    with make(store=store) as aware:
        for user in ("ana", "ben", "cy", "di"):
            aware.emit(events.UserMessage(text="hello", user=user))
            if user != "di":
                aware.emit(events.Fact(name="Pet", text="quokka", user=user))
            clock.advance(1)
    with make(store=store, record=record, config={"max_users": 2}) as aware:
        assert set(aware.state.users) == {"cy", "di"}
        assert "quokka" in aware.briefing("ana").text
    assert set(replay(record).simulation.state.users) == {"cy", "di"}
    with make(store=store) as aware:
        assert set(aware.state.users) == {"ana", "ben", "cy", "di"}


def test_a_guest_that_allows_fewer_users_forgets_none_of_its_hosts(sim):
    for user in ("ana", "ben"):
        sim.engage("hello", user=user)
    configured = events.Configured(settings=Settings(max_users=1))
    assert len(restore(sim.state, configured, sim.now, is_guest=True).users) == 2
