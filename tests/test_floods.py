"""The soak's floods and checks, in small."""

from collections import deque

import pytest

from ambient_awareness import events
from ambient_awareness.actors.runtime.mailbox import MERGE_FROM, Mailbox
from benchmarks.soak.checks import levelled
from benchmarks.soak.flood import FLOODS, flood


@pytest.mark.parametrize("name", FLOODS)
def test_a_flood_is_bounded_and_counted_and_buries_nothing(name: str) -> None:
    count = 200 if name == "problems" else 2000  # Raising an alert is far dearer than a fold.
    assert [check for check in flood(name, count) if not check.passed] == []


def test_a_critical_problem_overtakes_a_backlog_but_not_its_own_clearing() -> None:
    mailbox, note = Mailbox(), events.Note(text="noise")
    cleared = events.ProblemCleared(key="db")
    critical = events.Problem(key="db", text="down", severity="critical")
    for event in [*[note] * MERGE_FROM, cleared]:
        mailbox.put(event)
    taken = deque(mailbox.take())
    mailbox.put(note)
    mailbox.put(critical)
    mailbox.overtake(taken)
    assert list(taken) == [cleared, critical, *[note] * MERGE_FROM]
    assert mailbox.take() == [note]


def test_steady_growth_is_not_level() -> None:
    names = ("memory, MiB", "threads", "descriptors", "store, MiB", "recording, MiB")
    assert not any(c.passed for c in levelled([dict.fromkeys(names, 50.0 + n) for n in range(40)]))
    assert all(c.passed for c in levelled([dict.fromkeys(names, 50.0)] * 40))
