"""Making the tables, and bringing them up to date.

Each folder in `schema` leads to the version of its name. Never edit one that has been released.
"""

from pathlib import Path

from ambient_awareness.actors.storage.database import StoreError
from ambient_awareness.actors.storage.postgres.database import Database, Session
from ambient_awareness.state.upcast import current_format

VERSION = 1
_SCRIPTS = Path(__file__).with_name("schema")
_ANSWER_WITHIN, _MIGRATE_WITHIN = 3.0, 30.0

_LOCK_AND_LOOK = """SELECT pg_advisory_xact_lock(hashtext('ambient-awareness'), hashtext(%(name)s));
    SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = %(name)s),
        has_database_privilege(current_database(), 'CREATE')"""


def migrate(database: Database) -> None:
    """Of those that start at once, one does the work while the others wait."""
    schema = database.address.schema
    with database.session(_ANSWER_WITHIN) as session:  # A pooler connects even with no server.
        if _version(database, session) == VERSION:
            return
    with database.session(_MIGRATE_WITHIN) as session:
        session.begin(_MIGRATE_WITHIN / 3)
        _, [(exists, may_create)] = session.run(_LOCK_AND_LOOK, name=schema)
        if not (exists or may_create):
            raise StoreError(
                f"{database.address.shown}: this role may not create the schema {schema}; "
                "create it for the role, or name one that the role may use with ?schema=NAME"
            )
        if not exists:  # Even with IF NOT EXISTS, this would need the right to make one.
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
