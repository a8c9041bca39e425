import pytest

from ambient_awareness import events
from ambient_awareness.actors.runtime.pace import BETWEEN_CALLS, LONGEST_TURN
from ambient_awareness.actors.sources.base import LiveSource, Unavailable


class Quick(LiveSource):
    every_in_turn = 3.0

    def __init__(self):
        super().__init__("quick", 10**6)
        self.polls, self.error = 0, None

    def poll(self, context):
        self.polls += 1
        if self.error:
            raise self.error
        return []


@pytest.fixture
def aware(make):
    return make(config={"tick_seconds": 10**5}).start()


@pytest.fixture
def source(aware, clock):
    aware.engine.loop.add_source(source := Quick())
    clock.advance(0)
    return source


@pytest.fixture
def polls_in(aware, clock, source):
    """How many polls there were since the last call, once that much more time has passed."""
    source.polls = 0

    def polls_in(seconds):
        aware.flush()
        clock.advance(seconds)
        polls, source.polls = source.polls, 0
        return polls

    return polls_in


def has_timer(aware, clock):
    return aware.engine.loop._timers.next_due() < clock.now() + 1000


def test_the_pace_holds_from_the_start_of_a_turn_to_its_answer(aware, clock, polls_in):
    assert (polls_in(20), has_timer(aware, clock)) == (0, False)
    with aware.turn("hello") as turn:
        assert [polls_in(0), polls_in(2.5), polls_in(0.5), polls_in(9)] == [1, 0, 1, 3]
        turn.reply("done")
    assert (polls_in(3), has_timer(aware, clock)) == (0, False)
    with aware.turn("again"):
        assert polls_in(0) == 1


def test_turns_side_by_side_share_one_pace_until_the_last_ends(aware, polls_in):
    with aware.turn("one", user="a") as first:
        with aware.turn("two", user="b") as second:
            assert polls_in(6) == 3
            second.reply("done")
        assert polls_in(6) == 2
        first.reply("done")
    assert polls_in(6) == 0


def test_an_aborted_turn_does_not_stay_open(aware, clock, polls_in):
    with aware.turn("hello") as turn:
        turn.abort()
    assert polls_in(LONGEST_TURN) == LONGEST_TURN / 3
    assert not has_timer(aware, clock)


def test_the_pace_holds_while_tools_run_between_injected_calls(aware, clock, polls_in):
    messages = [{"role": "user", "content": "start the server"}]
    for _ in range(2):
        with aware.inject(messages):
            pass
        assert polls_in(BETWEEN_CALLS + 30) == BETWEEN_CALLS / 3
        assert not has_timer(aware, clock)
        messages += [
            {"role": "assistant", "content": "running it"},
            {"role": "tool", "tool_call_id": "1", "content": "ok"},
        ]


@pytest.mark.parametrize("error", [None, OSError("gone"), Unavailable("none here")])
def test_quiet_polls_are_not_recorded(aware, source, polls_in, error):
    source.error, heard = error, []
    aware.tick()
    aware.flush()
    aware.subscribe(events.Event, heard.append)
    with aware.turn("hello"):
        polls_in(30)
    aware.flush()
    assert {type(each) for each in heard} == {events.UserMessage, events.TurnCommitted}
