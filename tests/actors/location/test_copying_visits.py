import json
import shutil
from pathlib import Path

import pytest

from ambient_awareness import events
from ambient_awareness.actors.location.copying import copy_in, copy_out
from ambient_awareness.actors.location.trails import BATCH
from ambient_awareness.actors.location.visit_file import path_of
from tests.rigs.postgres import sql

pytestmark = pytest.mark.slow

FIXTURES = Path(__file__).parents[2] / "fixtures"


def files_in(folder):
    return {each: each.read_bytes() for each in folder.rglob("*") if each.is_file()}


def there_and_back(aware, source, target):
    before = files_in(source)
    target.mkdir()
    with aware.engine.storage.shared.database.session(20) as session:
        session.run("BEGIN")
        copy_in(source, session)
        copy_out(session, target)
        session.run("COMMIT")
    assert files_in(source) == before


@pytest.mark.parametrize("release", ["format-1-full", "format-1-0.2.0"])
def test_a_releases_visits_are_copied_whole(release, make, database, tmp_path):
    source = shutil.copytree(FIXTURES / release / "store", tmp_path / "from")
    (file,) = [*source.glob("visits.json"), *source.glob("visits/*.json")]
    there_and_back(make(store=database).start(), source, tmp_path / "to")
    copied = files_in(tmp_path / "to")
    assert copied and all(each.stat().st_mode & 0o777 == 0o600 for each in copied)
    visits = {user: rows for each in copied.values() for user, rows in json.loads(each).items()}
    assert visits == json.loads(file.read_bytes())


def test_users_with_no_row_get_one_and_the_others_keep_theirs(make, database, tmp_path):
    source, users = tmp_path / "from", [f"u{number}" for number in range(BATCH + 1)]
    with make(store=source) as folder:
        for user in users:
            folder.emit(events.Heartbeat(user=user, lat=35.9, lon=14.5, locale="en-GB"))
        assert folder.flush(30)
    aware = make(store=database).start()
    aware.emit(events.Note(text="a walrus", user="u7"))
    assert aware.flush()
    there_and_back(aware, source, tmp_path / "to")
    assert "walrus" in str(sql(database, "SELECT value FROM ambient_users WHERE name = 'u7'"))
    for user in users:
        assert path_of(tmp_path / "to", user).read_bytes() == path_of(source, user).read_bytes()
    aware.emit(events.Note(text="a seal", user="u9"))
    assert aware.flush() and "a seal" in aware.briefing("u9").text
    assert aware.coordinates("u9") == (35.9, 14.5) and not aware.status()["faults"]
