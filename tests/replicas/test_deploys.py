"""Replicas are replaced one by one with ones that differ."""

import socket
from dataclasses import dataclass

import pytest

from ambient_awareness import Section, events
from tests.replicas.counting import Sale, leads

pytestmark = pytest.mark.slow

STALE = "Possibly out of date"


def counting(name, **options):
    def problems(count):
        return events.Problem(key=name, text=f"{name} is high") if count else None

    return Section(
        name,
        [Sale],
        0,
        lambda n, _: n + 1,
        lambda n, _: f"{n} so far",
        problems=problems,
        **options,
    )


def send(aware, *given):
    for event in given:
        aware.emit(event)
    assert aware.flush(20)


@pytest.fixture
def down():
    """A URL on a port of our own, where nothing listens."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{bound.getsockname()[1]}/"


@pytest.fixture
def told(until):
    def told(aware):
        return until(lambda: "store (" not in (text := aware.briefing("ann").text) and text)

    return told


@pytest.mark.parametrize("old_leads", [True, False])
def test_the_problems_of_a_section_go_with_the_last_replica_that_has_it(
    make, database, until, told, line, old_leads
):
    kept = counting("Kept", per_user=False, sample=True)
    old = make(store=database, extensions=[kept, counting("Own"), counting("All", per_user=False)])
    new = make(store=database, extensions=[kept])
    for number in range(0 if old_leads else 3):
        new.remedy(f"disk{number}", name=f"mend{number}")(lambda: None)
    old.start()
    new.start()
    until(lambda: leads(old if old_leads else new))
    send(old, Sale(user="ann"))
    send(new, events.Note(text="hello"))
    assert line(told(new), "Alerts").count(" is high") == 3
    old.stop()
    until(lambda: line(told(new), "Alerts").count(" is high") == 1)
    text = told(new)
    assert "no longer checked: Own is high" in text
    assert "no longer checked: All is high" in text
    assert STALE not in text


@pytest.mark.parametrize("is_removed", [True, False])
def test_only_what_the_new_leader_will_not_read_makes_samples_out_of_date(
    make, database, until, told, is_removed
):
    old, new = make(store=database), make(store=database)
    for each in [old] if is_removed else [old, new]:
        each.source("pay")(lambda: events.BackendHealth(name="pay", ok=True))
    send(old.start())
    new.start()
    old.stop()
    until(lambda: leads(new))
    send(new)
    assert (STALE in told(new)) == is_removed


def test_a_backend_that_is_no_longer_checked_is_no_problem(make, database, until, told, down):
    old = make(store=database, config={"sources": ["backends"], "backends": {"a": down, "b": down}})
    new = make(store=database, config={"sources": ["backends"], "backends": {"a": down}})
    old.start()
    until(lambda: old.tick() or "backend:b" in old.state.alerts)
    new.start()
    old.stop()
    until(lambda: "backend b is no longer checked" in told(new))
    assert "backend a is down" in told(new)
    assert "backend b is down" not in told(new)


def test_the_new_leaders_folder_replaces_the_old_ones(make, database, until, tmp_path):
    hosts = []
    for name in ("release1", "release2"):
        (folder := tmp_path / name).mkdir()
        hosts.append(make(folder, store=database, config={"sources": ["files"]}).start())
    old, new = hosts
    old.stop()
    until(lambda: str(folder) in new.state.workspaces)
    assert list(new.state.workspaces) == [str(folder)]


@dataclass(frozen=True)
class Tally:
    count: int = 0


def test_replicas_agree_on_a_value_of_a_new_type_and_the_old_one_is_kept(
    make, database, told, line
):
    def start(section):
        return make(store=database, extensions=[section]).start()

    def sold(*replicas):
        return {line(told(each), "Sold") for each in replicas}

    before = counting("Sold", per_user=False)
    after = Section(
        "Sold",
        [Sale],
        Tally(),
        lambda t, _: Tally(t.count + 1),
        lambda t, _: f"{t.count} new",
        per_user=False,
    )
    old = start(before)
    send(old, *[Sale(user="ann")] * 5)
    first, second = start(after), start(after)
    send(first, Sale(user="ann"))
    send(old, Sale(user="ann"))
    send(second, Sale(user="ann"))
    assert sold(first, second, start(after)) == {"2 new"}
    assert sold(old, start(before)) == {"6 so far"}
