"""A host's class whose kind is a built-in one."""

import pytest

from ambient_awareness import InvalidEvent, Section, events
from ambient_awareness.scenarios import replay


def section_of(name):
    kind = type(name, (events.Event,), {"__annotations__": {"claim": str}})
    return kind, Section("Mine", [kind], "", lambda _, e: e.claim, lambda text, now: text)


@pytest.mark.parametrize("name", ["Fact", "Task", "ProjectStatus"])
def test_it_takes_the_kind_over_live_and_in_a_recording(name, make, line, tmp_path):
    kind, section = section_of(name)
    with make(extensions=[section], record=tmp_path / "day.jsonl") as aware:
        aware.emit({"kind": kind.kind, "claim": "water is wet"})
        assert aware.flush() and line(aware.briefing(), "Mine") == "water is wet"
    played = replay(tmp_path / "day.jsonl", extensions=[section])
    assert line(played.briefing(), "Mine") == "water is wet"


def test_the_built_in_event_is_then_refused(make):
    aware = make(extensions=[section_of("Fact")[1]]).start()
    with pytest.raises(InvalidEvent, match="your class Fact has taken this built-in kind"):
        aware.emit(events.Fact(name="water", text="wet"))


def test_a_built_in_source_that_sends_it_fails_alone(make, line):
    kind, section = section_of("SystemLoad")
    aware = make(config={"sources": ["system"]}, extensions=[section]).start()
    aware.emit(kind(claim="light"))
    assert aware.flush() and line(aware.briefing(), "Mine") == "light"
    assert "your class SystemLoad" in aware.state.sources["system"].error


@pytest.mark.parametrize("name", ["Tick", "UserMessage", "AlertRaised", "Pain", "Remediation"])
def test_a_kind_that_runs_the_loop_cannot_be_taken(name, make):
    with pytest.raises(ValueError, match=f"rename {name}, or give it a `kind` of its own"):
        make(extensions=[section_of(name)[1]])


def test_two_classes_of_a_host_cannot_share_a_kind():
    with pytest.raises(ValueError, match="two event classes have the kind 'fact'"):
        events.decode({"kind": "fact"}, [section_of("Fact")[0], section_of("Fact")[0]])
