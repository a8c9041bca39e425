import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ambient_awareness import events
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state import fold
from ambient_awareness.testing import event_sequences
from tests.properties.playing import briefings, histories, play, reader_of

PRESENCE = (events.Heartbeat, events.Device, events.LocalTime)
REPORTS = [
    *(events.Affect, events.AgentActivity, events.BackendHealth, events.Baseline, events.Goal),
    *(events.GpuLoad, events.InnerLife, events.Memory, events.Orchestrator, events.Routines),
    *(events.Scheduler, events.ServiceHealth, events.SystemLoad, events.Task),
    *PRESENCE,
]
# Not the host's reports, but each of these also says how something is now.
STANDING = [
    events.Problem,
    events.ProblemCleared,
    events.Interrupt,
    events.GitStatus,
    events.SourceFailed,
    events.SourcePolled,
]


def subject_of(report):
    if isinstance(report, events.GpuLoad):  # Its `name` is its model, and does not identify it.
        return report.kind, report.index
    kind = "presence" if isinstance(report, PRESENCE) else report.kind
    return kind, *(getattr(report, name, None) for name in ("name", "agent", "index", "user"))


def without_order_of_news(state):
    def unnumbered(news):
        return sorted((item._replace(number=0) for item in news), key=repr)

    users = {
        name: evolve(user, news=unnumbered(user.news), first_number=0)
        for name, user in state.users.items()
    }
    return evolve(
        state, news=unnumbered(state.news), users=users, passes_to_check={*state.passes_to_check}
    )


def lines_but_news(state, user):
    lines = reader_of(state).read(user, state.now).lines
    return [line.text for line in lines if line.section != "since_last_chat"]


@pytest.mark.slow
@settings(max_examples=40)
@given(histories(size=5), event_sequences(REPORTS + STANDING, only=True, min_size=15))
def test_the_same_report_twice_equals_once(history, given_reports):
    once = twice = play(history)
    for report in given_reports:
        once, twice = play([report], once), play([report, report], twice)
        assert evolve(twice, late_events=once.late_events) == once
    assert briefings(twice) == briefings(once)


@pytest.mark.slow
@settings(max_examples=40)
@given(
    histories(library=False, size=5), event_sequences(REPORTS, only=True, min_size=15), st.data()
)
def test_reports_on_different_subjects_commute(history, given_reports, data):
    """Without decisions, since alerts are numbered in the order that they come."""
    one = other = play(history)
    batch = list({subject_of(each): evolve(each, at=one.now) for each in given_reports}.values())
    for first, second in zip(batch, data.draw(st.permutations(batch)), strict=True):
        one, other = fold(one, first), fold(other, second)
    assert without_order_of_news(one) == without_order_of_news(other)
    for user in ("default", *one.users):
        assert lines_but_news(one, user) == lines_but_news(other, user)
