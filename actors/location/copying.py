"""Moving every user's trail between a folder and a database, in the caller's transaction."""

from itertools import islice
from pathlib import Path

from ambient_awareness.actors.location.in_database import queue_trails, trails_from
from ambient_awareness.actors.location.trails import BATCH
from ambient_awareness.actors.location.visit_file import all_trails, write_trail
from ambient_awareness.actors.storage.postgres.database import Session
from ambient_awareness.state import State
from ambient_awareness.state.core.users import with_user
from ambient_awareness.state.stored_users import dump_user

_USERS = """INSERT INTO {}users (name, value, position)
    SELECT *, (SELECT position FROM {}head) FROM unnest(%(names)s::text[], %(values)s::text[])
    ON CONFLICT (name) DO NOTHING"""


def copy_in(folder: Path, session: Session) -> None:
    """After the users. One who has only visits is given a row. The folder is not changed."""
    trails = ((user, trail) for user, trail in all_trails(folder) if trail)
    while batch := dict(islice(trails, BATCH)):
        rows = [dump_user(with_user(State(), user), user).json.decode() for user in batch]
        session.queue(_USERS, names=list(batch), values=rows)
        queue_trails(session, batch)
        session.run("")


def copy_out(session: Session, folder: Path) -> None:
    for user, trail in trails_from(lambda sql, **values: session.run(sql, **values)[-1:]):
        write_trail(folder, user, trail)
