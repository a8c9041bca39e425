"""News through floods that fill the log. `test_model.py` has turns that overlap."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ambient_awareness import events
from ambient_awareness.events.base import owned_by
from ambient_awareness.state.core.news import MAX_PRIVATE, MAX_SHARED
from ambient_awareness.testing import Simulation
from tests.properties.hearing import heard_in

USERS = ("ana", "ben")
ROUNDS = st.tuples(
    st.sampled_from([1, 3, MAX_PRIVATE + 1, MAX_SHARED // 2 + 1, MAX_SHARED + 1]),
    st.sampled_from([None, None, *USERS]),
    st.sampled_from(["normal", "low", "critical"]),
    st.sampled_from([None, *USERS]),
)


@pytest.mark.slow
@settings(max_examples=25)
@given(st.lists(ROUNDS, min_size=2, max_size=6))
def test_each_note_in_a_flood_is_told_once_or_counted(rounds):
    simulation, owed = Simulation(), {user: set() for user in USERS}

    def speak(user):
        listed, more = heard_in(simulation.engage("news?", user=user))
        assert len(set(listed)) == len(listed)
        assert set(listed) <= owed[user]
        assert len(listed) + more == len(owed[user])
        owed[user] -= set(listed)
        # Those that made room in the log were counted this once. The rest wait.
        state = simulation.state
        owed[user] &= {item.text for item in (*state.news, *state.users[user].news)}

    for number, (count, audience, priority, speaker) in enumerate(rounds):
        for text in (f"note {number}.{each}" for each in range(count)):
            simulation.emit(events.Note(text=text, priority=priority, **owned_by(audience)))
            for user in [audience] if audience else USERS:
                owed[user].add(text)
        if speaker:
            speak(speaker)
    for user in USERS * 2:
        speak(user)
