"""Making the tables, and bringing them up to date.

Each folder in `schema` leads to the version of its name. Never edit one that has been released.
"""

from pathlib import Path

from ambient_awareness.actors.storage.database import StoreError
from ambient_awareness.actors.storage.postgres.database import Away, Database, Session
from ambient_awareness.state.upcast import current_format

VERSION = 1
_SCRIPTS = Path(__file__).with_name("schema")
_ANSWER_WITHIN, _MIGRATE_WITHIN = 3.0, 30.0

_LOCK_AND_LOOK = """SELECT pg_advisory_xact_lock(hashtext('ambient-awareness'), hashtext(%(name)s));
    SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = %(name)s),
        has_database_privilege(current_database(), 'CREATE')"""
_RIGHTS = """SELECT current_setting('transaction_read_only')::boolean;
    SELECT needed, relname FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace,
        unnest(ARRAY['SELECT', 'INSERT', 'UPDATE', 'DELETE']) AS needed
    WHERE nspname = %(name)s AND relkind = 'r' AND starts_with(relname, 'ambient_')
        AND NOT has_table_privilege(pg_class.oid, needed) ORDER BY relname LIMIT 1"""


def migrate(database: Database, *, may_create: bool = True) -> None:
    """Of those that start at once, one does the work while the others wait."""
    schema = database.address.schema
    with database.session(_ANSWER_WITHIN) as session:  # A pooler connects even with no server.
        found = _version(database, session)
    if found == VERSION:
        return
    if not (found or may_create):
        raise StoreError(f"{database.address.shown}: there is no store in this schema")
    with database.session(_MIGRATE_WITHIN) as session:
        session.begin(_MIGRATE_WITHIN / 3)
        _, [(exists, has_right)] = session.run(_LOCK_AND_LOOK, name=schema)
        if not (exists or has_right):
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


def check_rights(database: Database) -> None:
    """Or a replica would start, and then hold all its events for a write that cannot succeed."""
    address = database.address
    with database.session(_ANSWER_WITHIN) as session:
        [(is_read_only,)], lacking = session.run(_RIGHTS, name=address.schema)
    for right, table in lacking:
        raise StoreError(
            f"{address.shown}: this role lacks {right} on {table}; "
            "grant it SELECT, INSERT, UPDATE and DELETE on the store's tables"
        )
    if is_read_only:  # As in a failover, which passes.
        raise Away(f"{address.shown}: it is read-only")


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
