"""A run that begins from a copy of a store, beside the host that holds it."""

from ambient_awareness import events


def test_a_copy_finds_any_user_and_keeps_few_in_memory(make, line, tmp_path):
    users = [f"user{number}" for number in range(6)]
    host = make(config={"max_users": 2}, store=tmp_path).start()
    for user in users:
        host.emit(events.Fact(name="Seat", text=user, user=user))
    assert host.flush()
    beside = make(config={"max_users": 2})
    beside.engine.storage.copy_of = tmp_path
    beside.start()
    assert len(beside.state.users) == 2
    assert [line(beside.briefing(user), "Facts") for user in users] == [f"Seat: {u}" for u in users]
    beside.emit(events.Fact(name="Plan", text="gold", user="user0"))
    assert beside.flush() and line(beside.briefing("user0"), "Facts") == "Plan: gold; Seat: user0"
