"""A store's URL, and its password, which appears nowhere."""

import logging
import traceback
from urllib.parse import quote

import pytest

from ambient_awareness import events
from ambient_awareness.actors.storage.database import StoreError
from ambient_awareness.actors.storage.postgres.address import Address
from tests.rigs.postgres import PASSWORD, Line, sql

ODD = "kiwi @:/?#&=%s{} 'é\"\\ plum"


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("postgres://shop:kiwi@db/app", "postgresql://shop@db/app?schema=ambient"),
        ("postgresql+psycopg://shop:kiwi@db:1/app", "postgresql://shop@db:1/app?schema=ambient"),
        ("postgresql://a:1,[::1]:2/app?schema=A-b", "postgresql://a:1,[::1]:2/app?schema=A-b"),
        ("postgresql:///app?host=/run&password=kiwi", "postgresql:///app?schema=ambient"),
        ("postgresql://db?password=kiwi@plum", "postgresql://db/?schema=ambient"),
    ],
)
def test_a_url_is_shown_without_its_password(given, shown):
    address = Address.of(given)
    assert address.shown == shown
    assert "kiwi" not in repr(address)


@pytest.mark.parametrize(
    "given",
    [
        "postgresql://shop:kiwi@plum@db/app",
        "postgresql://shop:kiwi/plum@db/app",
        "postgresql://shop:12/kiwi?plum@db/app",
        "postgresql://shop:kiwi@plum?a=b@db/app",
        "postgresql://db:5432?password=kiwi@plum",
        "postgresql://db/app?password=kiwi&plum",
    ],
)
def test_a_password_that_would_be_split_is_refused(given):
    with pytest.raises(StoreError, match="write @ as %40") as raised:
        Address.of(given)
    assert "kiwi" not in str(raised.value)
    assert "plum" not in str(raised.value)


@pytest.mark.parametrize("schema", ["", 'a"b', "a.b", "a%25s", "x" * 64])
def test_a_schema_with_an_odd_name_is_refused(schema):
    with pytest.raises(StoreError, match="schema must be"):
        Address.of(f"postgresql://db/app?schema={schema}")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("password", "query", "cause"),
    [
        ("kiwi-plum", "", "authentication failed"),
        (quote(ODD, safe=""), "", "authentication failed"),
        ("", "&password=kiwi-plum", "authentication failed"),
        ("kiwi%zzplum", "", "percent-encoded"),
        ("kiwi\n%zzplum", "", "percent-encoded"),
        ("kiwi%00plum", "", "percent-encoded"),
        ("kiwi plum", "", "spaces|authentication failed"),
        ("kiwi%ffplum", "", "utf-8"),
        ("kiwi\ud800plum", "", "utf-8"),
        ("", "&password=kiwi%zzplum", "percent-encoded"),
        ("kiwi-plum", "&colour=red", "colour"),
        ("kiwi-plum", "&sslmode=maybe", "sslmode"),
        ("kiwi-plum", "&sslmode=require", "SSL"),
        ("kiwi-plum", "&connect_timeout=soon", "connect_timeout"),
    ],
)
def test_a_bad_url_fails_the_start_and_hides_its_password(
    make, database, caplog, password, query, cause
):
    caplog.set_level(logging.DEBUG)
    url = database.replace(PASSWORD, password) + query
    with pytest.raises(StoreError, match=cause) as raised:
        make(store=url).start()
    told = "".join(traceback.format_exception(raised.value)) + caplog.text
    assert "kiwi" not in told
    assert "plum" not in told


@pytest.mark.slow
@pytest.mark.parametrize("in_query", [False, True])
def test_an_odd_password_works_and_is_in_no_log_or_status(make, postgres, caplog, until, in_query):
    role, quoted = f"odd{in_query:d}", quote(ODD, safe="")
    literal = ODD.replace("'", "''")
    sql(postgres.url(), f"CREATE ROLE {role} LOGIN SUPERUSER PASSWORD '{literal}'")
    caplog.set_level(logging.DEBUG)
    for name in ("psycopg", "psycopg.pool"):
        caplog.set_level(logging.DEBUG, name)
    with Line(postgres) as line:
        url = line.new_store().replace(f"shop:{PASSWORD}", role if in_query else f"{role}:{quoted}")
        aware = make(store=f"{url}&password={quoted}" if in_query else url).start()
        aware.emit(events.Note(text="hello"))
        assert aware.flush(20)
        told = repr(aware.status())
        sql(postgres.url(), f"ALTER ROLE {role} PASSWORD 'another'")
        line.cut()
        until(lambda: "authentication" in (aware.status()["store"]["error"] or ""))
        told += repr(aware.status()) + aware.briefing().text + caplog.text
        sql(postgres.url(), f"ALTER ROLE {role} PASSWORD '{literal}'")
        assert aware.flush(20)
        aware.stop()
    assert "kiwi" not in told
    assert "plum" not in told


@pytest.mark.slow
def test_our_pool_stays_out_of_the_hosts_log_and_the_hosts_own_does_not(make, database, caplog):
    from psycopg_pool import ConnectionPool

    caplog.set_level(logging.INFO, "psycopg.pool")
    with make(store=database) as aware:
        assert aware.flush(20)
    assert [each.getMessage() for each in caplog.records if each.name == "psycopg.pool"] == []
    with ConnectionPool(database.partition("?")[0], min_size=1) as pool, pool.connection():
        assert "connection given" in caplog.text
