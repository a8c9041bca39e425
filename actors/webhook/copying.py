"""Moving the outbox between a folder and a database, inside the caller's transaction."""

from contextlib import suppress
from pathlib import Path

import orjson

from ambient_awareness.actors.storage.database import StoreError
from ambient_awareness.actors.storage.postgres.database import Session
from ambient_awareness.actors.storage.postgres.shelf import read_users
from ambient_awareness.actors.storage.postgres.writing import write_users
from ambient_awareness.actors.webhook import OUTBOX_FILE, tables
from ambient_awareness.actors.webhook.folder_outbox import read_file, write_file
from ambient_awareness.actors.webhook.outbox import Contents
from ambient_awareness.actors.webhook.paging import already_told
from ambient_awareness.state import State
from ambient_awareness.state.core.users import with_user
from ambient_awareness.state.snapshot import load_state
from ambient_awareness.state.stored_users import dump_user, load_user, with_parts

_ALERTS = """SELECT field, value FROM {}state
        WHERE field IN ('now', 'stepped', 'alerts', 'silences');
    SELECT value FROM {}users WHERE strpos(value, '"alerts":') > 0"""


def copy_in(folder: Path, session: Session) -> None:
    """After the shared state and the users have been copied."""
    try:
        contents = read_file(folder)
    except (OSError, ValueError):
        raise StoreError(
            f"{folder / OUTBOX_FILE} cannot be read; remove it to copy the store without the "
            "messages that wait for the webhook"
        ) from None
    waiting, incidents = contents.waiting, contents.incidents or already_told(_alerts(session))
    # Release 0.2.0 could forget a user whose message waited. An erasure finds it by their row.
    names = {each.user for each in waiting} | {each.user for each in incidents}
    users = {name for name in names if name}
    forgotten = sorted(users - read_users(session, users).keys())
    write_users(session, [dump_user(with_user(State(), name), name) for name in forgotten], 0)
    tables.write(session, Contents([], []), Contents(waiting, incidents))
    session.run("")


def _alerts(session: Session) -> State:
    """With everyone's problems and silences."""
    shared, rows = session.run(_ALERTS)[-2:]
    state = load_state({field: orjson.loads(value) for field, value in shared})
    for (value,) in rows:
        with suppress(ValueError):  # It is set aside when its user is next needed.
            user = load_user(state, value)
            state = with_parts(state, {user.name: user.part})
    return state


def copy_out(session: Session, folder: Path) -> None:
    def refuse() -> None:
        raise StoreError("a row of the webhook's outbox cannot be read")

    write_file(folder, tables.read(session, None, refuse))
