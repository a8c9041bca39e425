"""Making the tables, and what they hold as time passes."""

import subprocess
import sys

import pytest

from ambient_awareness import events
from ambient_awareness.actors.storage.database import StoreError
from ambient_awareness.actors.storage.postgres import store, writing
from tests.rigs.postgres import PASSWORD, contents, sql

pytestmark = pytest.mark.slow

STARTER = """
import sys, psycopg_pool
from ambient_awareness import Awareness, events
aware = Awareness(store=sys.argv[1], config={"sources": []})
print(flush=True)
sys.stdin.read()
with aware:
    aware.emit(events.Fact(name=sys.argv[2], text="up"))
    assert aware.flush(60)
"""


def test_ten_processes_start_at_once_on_an_empty_database(make, database):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    names = [f"worker{number}" for number in range(10)]
    started = [
        subprocess.Popen([sys.executable, "-c", STARTER, database, n], **pipes) for n in names
    ]
    for each in started:
        each.stdout.readline()
    for each in started:
        each.stdin.close()
    assert [each.wait(60) for each in started] == [0] * 10
    assert sorted(make(store=database).start().state.facts) == names
    assert sql(database, "SELECT count(*) FROM ambient_head") == [(1,)]


def test_stores_in_two_schemas_have_nothing_of_each_other(make, database):
    first, second = make(store=database).start(), make(store=f"{database}-Two").start()
    first.emit(events.Note(text="for the first", user="ann"))
    assert first.flush(20)
    assert "for the first" in contents(database)
    assert "for the first" not in contents(f"{database}-Two") + second.briefing("ann").text


def test_a_role_that_may_not_create_schemas_is_told_so_and_can_use_its_own(make, postgres):
    sql(postgres.url(), f"CREATE ROLE modest LOGIN PASSWORD '{PASSWORD}'")
    url = postgres.url("modest").replace("shop:", "modest:")
    with pytest.raises(StoreError, match="may not create the schema modest"):
        make(store=url).start()
    sql(postgres.url(), "CREATE SCHEMA modest AUTHORIZATION modest")
    aware = make(store=url).start()
    aware.emit(events.Note(text="stored", user="ann"))
    assert aware.flush(20)
    assert "stored" in contents(url)


@pytest.mark.parametrize("column", ["version", "format"])
def test_a_newer_schema_is_refused_also_by_a_replica_that_runs(make, database, until, column):
    running = make(store=database).start()
    sql(database, f"UPDATE ambient_head SET {column} = {column} + 1")
    with pytest.raises(StoreError, match="newer than this release"):
        make(store=database).start()
    running.emit(events.Note(text="from the old release"))
    until(lambda: "upgrade ambient-awareness" in (running.status()["store"]["error"] or ""))
    assert not running.flush(0.1)
    assert "from the old release" not in contents(database)
    sql(database, f"UPDATE ambient_head SET {column} = {column} - 1")


def test_the_database_does_not_grow_with_time_alone(make, database, clock, until, monkeypatch):
    monkeypatch.setattr(store, "_TRIM_EVERY", 0)
    aware = make(store=database, config={"jobs": []}).start()  # They keep a digest, once.
    aware.engage("hello", user="ann")
    clock.advance(60)

    def size_once_the_log_is_old():
        assert aware.flush(20)
        assert sql(database, "SELECT 1 FROM ambient_log")
        older = "UPDATE ambient_log SET at = at - %s * interval '1s'"
        sql(database, older, writing.LOG_SECONDS)
        until(lambda: not sql(database, "SELECT 1 FROM ambient_log"))
        return len(contents(database))

    before = size_once_the_log_is_old()
    for _ in range(60):
        clock.advance(30)
    assert size_once_the_log_is_old() < before + 100  # Counters have more digits.


def test_dead_replicas_and_old_erasures_are_forgotten(make, database, until, monkeypatch):
    monkeypatch.setattr(store, "_TRIM_EVERY", 0)
    assert make(store=database).start().erase("ann")
    sql(database, "INSERT INTO ambient_replicas VALUES ('dead', 0, 1, now() - interval '8 days')")
    sql(database, "UPDATE ambient_erasures SET at = at - interval '31 days'")
    left = "SELECT 1 FROM ambient_erasures UNION SELECT 1 FROM ambient_replicas WHERE id = 'dead'"
    until(lambda: not sql(database, left))


@pytest.mark.parametrize("right", ["INSERT", "UPDATE", "DELETE"])
def test_a_role_that_lacks_a_right_is_refused_and_needs_no_more(make, postgres, right):
    role, owners = f"no_{right.lower()}", postgres.new_store()
    make(store=owners).start().stop()
    schema, url = owners.partition("=")[2], owners.replace("shop:", f"{role}:")
    sql(
        owners,
        f"""CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}';
        GRANT USAGE ON SCHEMA {schema} TO {role};
        GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA {schema} TO {role};
        REVOKE {right} ON ambient_log FROM {role}""",
    )
    with pytest.raises(StoreError, match=f"lacks {right} on ambient_log"):
        make(store=url).start()
    sql(owners, f"GRANT {right} ON ambient_log TO {role}")
    aware = make(store=url).start()
    aware.engage("hello", user="ann")
    assert aware.flush(20)
    assert aware.recall("hello", user="ann")
    assert aware.erase("ann")


def test_a_parameter_that_the_pooler_refuses_is_an_error(make, pgbouncer):
    with pytest.raises(StoreError, match="unsupported startup parameter"):
        make(store=f"{pgbouncer.new_store()}&options=-cwork_mem%3D8MB").start()
