"""Connections to PostgreSQL: pooled, never waited on for long, and fit for a pooler in front.

Nothing outlasts a transaction on the server: no prepared statement, setting, lock or `LISTEN`.
"""

import logging
import math
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ambient_awareness.actors.storage.database import StoreError
from ambient_awareness.actors.storage.postgres.address import Address
from ambient_awareness.config.extras import needs_extra

with needs_extra("postgres"):
    import psycopg
    from psycopg.conninfo import conninfo_to_dict
    from psycopg_pool import ConnectionPool

MAX_CONNECTIONS = 8
Rows = list[tuple[Any, ...]]

_NAME = "ambient-awareness"
_DEFAULTS = {"connect_timeout": 3, "application_name": _NAME}
# A failure to connect has no code. These words say that trying again is no use.
_REFUSAL = re.compile(
    "password|authenticat|does not exist|no such (user|database)|pg_hba|denied"
    r"|invalid \w+ (value|number)|not support SSL|certificate|unsupported startup parameter"
)


class Away(StoreError):
    """The database does not answer, and may later."""


class Unfit(StoreError):
    """The database will never take this value."""


class _Connection(psycopg.Connection[tuple[Any, ...]]):
    deadline = math.inf

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        """A server that is frozen, or cut off, would otherwise hold the thread for good."""
        left = max(0.001, min(self.deadline - time.monotonic(), 1e6))
        return super().wait(gen, interval, left)


def _is_of_another_pool(record: logging.LogRecord) -> bool:
    """Ours would log three lines at each poll, and repeat each failure that we report once."""
    about = record.args if isinstance(record.args, tuple) else ()
    is_ours = any(isinstance(each, _Connection) or each is _NAME for each in about)
    return not (is_ours or (record.threadName or "").startswith(_NAME))


logging.getLogger("psycopg.pool").addFilter(_is_of_another_pool)


def _escaped(value: object) -> object:
    """PostgreSQL's text cannot hold a NUL, and a user's name can. JSON has neither character."""
    if isinstance(value, list):
        return [_escaped(each) for each in value]
    return value.replace("\1", "\1\3").replace("\0", "\1\2") if isinstance(value, str) else value


def _unescaped(value: object) -> object:
    if isinstance(value, list):
        return [_unescaped(each) for each in value]
    return value.replace("\1\2", "\0").replace("\1\3", "\1") if isinstance(value, str) else value


class Session:
    """Statements on one connection. In their text, `{}users` is our table of that name."""

    def __init__(self, connection: _Connection, prefix: str) -> None:
        self._cursor, self._prefix = psycopg.ClientCursor(connection), prefix
        self._queued: list[str] = []

    def begin(self, patience: float) -> None:
        """A transaction that the server ends, and so unlocks, if we are paused for that long.

        The first setting is for while it waits to hear, and the second for while it waits to send.
        """
        self.queue(
            """BEGIN ISOLATION LEVEL READ COMMITTED;
            SET LOCAL idle_in_transaction_session_timeout = %(ms)s;
            SET LOCAL tcp_user_timeout = %(ms)s""",
            ms=round(patience * 1000),
        )

    def queue(self, sql: str, **values: object) -> None:
        """To be sent with the next `run`. Values are named as `%(name)s`."""
        sql = sql.replace("{}", self._prefix)
        values = {name: _escaped(each) for name, each in values.items()}
        self._queued.append(self._cursor.mogrify(sql, values) if values else sql)

    def run(self, sql: str, **values: object) -> list[Rows]:
        """In one request. Gives the rows of each statement that has columns."""
        self.queue(sql, **values)
        script, self._queued = ";".join(self._queued), []
        self._cursor.execute(script.encode())
        return [
            [tuple(map(_unescaped, row)) for row in each.fetchall()]
            for each in self._cursor.results()
            if each.pgresult and each.pgresult.nfields
        ]


class Database:
    """Any thread. All that it raises is a `StoreError`."""

    def __init__(self, address: Address) -> None:
        self.address, self._prefix = address, f'"{address.schema}".ambient_'
        try:
            given = conninfo_to_dict(address.url)
        except (psycopg.Error, UnicodeError) as error:
            raise self._explained(error) from None
        self._options: dict[str, Any] = _DEFAULTS | given
        self._options |= {"autocommit": True, "prepare_threshold": None, "client_encoding": "utf8"}
        self._pool = ConnectionPool(
            kwargs=self._options,
            connection_class=_Connection,
            min_size=2,
            max_size=MAX_CONNECTIONS,
            open=False,
            name=_NAME,
            reconnect_timeout=0.1,  # `connect` is the one that keeps trying.
            num_workers=1,
        )
        self._lock, self._is_closed = threading.Lock(), False

    def connect(self) -> None:
        """At the start, and after a failure. Unlike the pool, it can say why it fails."""
        try:
            with psycopg.connect(**self._options) as connection:
                encoding = connection.info.parameter_status("server_encoding")
            if encoding not in ("UTF8", "SQL_ASCII"):
                raise StoreError(f"{self.address.shown}: its encoding is {encoding}, not UTF8")
            with self._lock:
                if not self._pool.closed:
                    self._pool.drain()
                elif not self._is_closed:  # The run may have stopped while this waited.
                    self._pool.open()
        except psycopg.Error as error:
            raise self._explained(error) from None

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        self._pool.close(timeout=0.5)

    @contextmanager
    def session(self, timeout: float) -> Iterator[Session]:
        """All of it must end within `timeout`. A transaction that is left open is given up."""
        deadline = time.monotonic() + timeout
        try:
            connection = self._pool.getconn(timeout)
            connection.deadline = deadline
            try:
                yield Session(connection, self._prefix)
            finally:
                if connection.pgconn.transaction_status != psycopg.pq.TransactionStatus.IDLE:
                    connection.close()
                self._pool.putconn(connection)
        except psycopg.Error as error:
            raise self._explained(error) from None

    def _explained(self, error: Exception) -> StoreError:
        """Only the first line, as the details may quote a user's data."""
        text = self.address.without_secrets(str(error)).partition("\n")[0]
        kind: type[StoreError] = StoreError
        if isinstance(error, psycopg.DataError | psycopg.errors.ProgramLimitExceeded):
            kind, text = Unfit, type(error).__name__
        elif isinstance(error, psycopg.OperationalError) and not _REFUSAL.search(str(error)):
            kind, text = Away, text.replace("wait timeout expired", "it does not answer")
        return kind(f"{self.address.shown}: {text}")
