"""Making the tables, and bringing them up to date.

Each folder in `schema` leads to the version of its name. Never edit one that has been released.
"""

from pathlib import Path

from ambient_awareness.actors.storage.database import StoreError
from ambient_awareness.actors.storage.postgres.database import Database, Session
from ambient_awareness.state.upcast import current_format

VERSION = 1
_SCRIPTS = Path(__file__).with_name("schema")
_PATIENCE = 30.0


def migrate(database: Database) -> None:
    """Of those that start at once, one does the work while the others wait."""
    schema = database.address.schema
    with database.session(_PATIENCE) as session:
        if _version(database, session) == VERSION:
            return
        session.run(
            """BEGIN ISOLATION LEVEL READ COMMITTED;
            SET LOCAL idle_in_transaction_session_timeout = '5s';
            SELECT pg_advisory_xact_lock(hashtext('ambient-awareness'), hashtext(%(schema)s))""",
            schema=schema,
        )
        # Even with IF NOT EXISTS, this would need the right to make one.
        if not session.run("SELECT 1 FROM pg_namespace WHERE nspname = %(name)s", name=schema)[0]:
            session.queue(f'CREATE SCHEMA "{schema}"')
        for version in range(_version(database, session) + 1, VERSION + 1):
            for script in sorted((_SCRIPTS / str(version)).glob("*.sql")):
                session.queue(script.read_text("utf-8"))
        session.run("UPDATE {}head SET version = %(version)s; COMMIT", version=VERSION)


def _version(database: Database, session: Session) -> int:
    exists = "SELECT 1 FROM pg_tables WHERE schemaname = %(name)s AND tablename = 'ambient_head'"
    if not session.run(exists, name=database.address.schema)[0]:
        return 0
    [[(version, format)]] = session.run("SELECT version, format FROM {}head")
    refuse_newer(database, version, format)
    return int(version)


def refuse_newer(database: Database, version: int, format: int) -> None:
    if version > VERSION or format > current_format():
        raise StoreError(
            f"{database.address.shown}: its schema is version {version} in format {format}, newer "
            f"than this release's {VERSION} in format {current_format()}; upgrade ambient-awareness"
        )
