"""The queries on memory's tables in PostgreSQL, where an erasure takes them with the user's row."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from ambient_awareness.actors.memory.index_terms import index_terms
from ambient_awareness.actors.memory.queries import Queries, Rows
from ambient_awareness.actors.memory.system import Message, Owner, Recollection, Reply
from ambient_awareness.actors.memory.whole import SIZE, Batch, batches

_NEW = """unnest(%(names)s::text[], %(serials)s::bigint[], %(kinds)s::text[], %(times)s::float8[],
    %(keys)s::text[], %(texts)s::text[], %(replies)s::text[], %(turns)s::text[], %(terms)s::text[])
    AS new (name, serial, kind, at, key, text, reply, turn, terms)"""
_COLUMNS = "kind, at, key, text, reply, turn"
# Here `new.serial` is the place in the batch.
_ADD = f"""WITH new AS (SELECT * FROM {_NEW}), owners AS (
        INSERT INTO {{}}memory_owners AS old (name, serial)
        SELECT name, count(*) FROM new JOIN {{}}users USING (name) GROUP BY name
        ON CONFLICT (name) DO UPDATE SET serial = old.serial + excluded.serial RETURNING *)
    INSERT INTO {{}}memories
    SELECT id, owners.serial + 1 - row_number() OVER (PARTITION BY id ORDER BY new.serial DESC),
        {_COLUMNS}, terms::tsvector FROM new JOIN owners USING (name)"""
_REPLY = """UPDATE {}memories SET reply = new.said, terms = ts_filter(terms, '{a}') || new.added
    FROM unnest(%(names)s::text[], %(turns)s::text[], %(replies)s::text[], %(terms)s::tsvector[])
        AS new (name, id, said, added),
    LATERAL (SELECT owner, each.serial FROM {}memories AS each
        WHERE owner = (SELECT id FROM {}memory_owners WHERE name = new.name)
        AND left(turn, 200) = left(new.id, 200) AND turn = new.id
        ORDER BY serial + 0 DESC LIMIT 1) AS asked
    WHERE ({}memories.owner, {}memories.serial) = (asked.owner, asked.serial)"""
_PUT = """UPDATE {}memories SET at = %(at)s, text = %(text)s, terms = %(terms)s
        WHERE owner = %(owner)s AND kind <> 'exchange' AND key = %(key)s;
    WITH owner AS (
        UPDATE {}memory_owners SET serial = serial + 1 WHERE id = %(owner)s AND NOT EXISTS (
            SELECT 1 FROM {}memories
            WHERE owner = %(owner)s AND kind <> 'exchange' AND key = %(key)s)
        RETURNING id, serial)
    INSERT INTO {}memories
    SELECT id, serial, %(kind)s, %(at)s, %(key)s, %(text)s, NULL, NULL, %(terms)s FROM owner"""
_LOAD_OWNERS = """INSERT INTO {}memory_owners (name, serial)
    SELECT * FROM unnest(%(names)s::text[], %(serials)s::bigint[])"""
_OWNER_OF_NEW = "(SELECT id FROM {}memory_owners AS each WHERE each.name = new.name)"
_LOAD_ENTRIES = f"""INSERT INTO {{}}memories
    SELECT {_OWNER_OF_NEW}, serial, {_COLUMNS}, terms::tsvector FROM {_NEW}"""
_LOAD_MARKS = f"""INSERT INTO {{}}memory_marks SELECT {_OWNER_OF_NEW}, mark, value
    FROM unnest(%(names)s::text[], %(marks)s::text[], %(values)s::bigint[])
    AS new (name, mark, value)"""
_LOAD_CALLS = """INSERT INTO {}model_calls
    SELECT * FROM unnest(%(jobs)s::text[], %(days)s::bigint[], %(calls)s::bigint[])"""


def _terms(text: str | None, reply: str | None = None) -> str:
    """Those of the text have the weight A, so that a second reply can replace the first one's."""
    asked = (f"{term}:1A" for term in index_terms(b"", text or ""))
    return " ".join([*asked, *index_terms(b"", reply or "")])


def _columns(names: str, rows: Iterable[Sequence[Any]]) -> dict[str, list[Any]]:
    """PostgreSQL's text cannot hold a zero, which an old folder's may."""
    return {
        name: [each.replace("\0", "\ufffd") if type(each) is str else each for each in column]
        for name, column in zip(names.split(), zip(*rows, strict=True), strict=True)
    }


def _entry_columns(entries: Iterable[Sequence[Any]]) -> dict[str, list[Any]]:
    rows = [(*each[:3], float(each[3]), *each[4:], _terms(*each[5:7])) for each in entries]
    return _columns("names serials kinds times keys texts replies turns terms", rows)


class SharedQueries(Queries):
    """`run` sends a statement and gives its results, and `queue` keeps one to be sent later."""

    def __init__(self, run: Callable[..., list[Rows]], queue: Callable[..., None]) -> None:
        self._run, self._queue = run, queue

    def read(self, sql: str, **values: object) -> Rows:
        return self._run(sql, **values)[-1]

    def change(self, sql: str, **values: object) -> None:
        self._queue(sql, **values)

    def _owner(self, column: str, value: object) -> Owner | None:
        query = f"SELECT id, name, serial FROM {{}}memory_owners WHERE {column} = %(value)s"
        return next((Owner(*row) for row in self.read(query, value=value)), None)

    def owner(self, user: str) -> Owner | None:
        return self._owner("name", user)

    def owner_numbered(self, id: int) -> Owner | None:
        return self._owner("id", id)

    def owners_who_may_exceed(self, users: Iterable[str], most: int) -> list[int]:
        query = "SELECT id FROM {}memory_owners WHERE name = ANY (%(names)s) AND serial > %(most)s"
        return [id for (id,) in self.read(query, names=list(users), most=most)]

    def add(self, items: Iterable[Message | Reply]) -> None:
        """In two statements that read nothing back, as every other replica waits meanwhile."""
        new: list[Message] = []
        places: dict[tuple[str, str | None], int] = {}
        replies: dict[tuple[str, str], str] = {}  # To messages of earlier writes.
        for item in items:
            if isinstance(item, Message):
                places[item.user, item.turn] = len(new)
                new.append(item)
            elif (place := places.get((item.user, item.turn))) is None:
                replies[item.user, item.turn] = item.text
            else:
                new[place] = Message(replace(new[place].entry, reply=item.text), item.turn)
        if replies:
            rows = [(*turn, text, _terms(None, text)) for turn, text in replies.items()]
            self.change(_REPLY, **_columns("names turns replies terms", rows))
        if new:
            entries = [
                (e.user, place, e.kind, e.at, e.key, e.text, e.reply, turn)
                for place, (e, turn) in enumerate(new)
            ]
            self.change(_ADD, **_entry_columns(entries))

    def put(self, owner: Owner, entry: Recollection) -> None:
        about = {name: getattr(entry, name) for name in ("kind", "at", "key", "text")}
        self.change(_PUT, owner=owner.id, terms=_terms(entry.text), **about)

    def has(self, owner: Owner, key: str) -> bool:
        return bool(self.select(owner, "kind <> 'exchange' AND key = %(key)s", key=key))

    def select(self, owner: Owner, where: str, **values: object) -> dict[int, Recollection]:
        query = f"SELECT serial, {_COLUMNS} FROM {{}}memories WHERE owner = %(owner)s AND {where}"
        return {
            serial: Recollection(user=owner.name, kind=kind, at=at, key=key, text=text, reply=reply)
            for serial, kind, at, key, text, reply, _ in self.read(query, owner=owner.id, **values)
        }

    def newest(self, owner: Owner, groups: list[list[str]], most: int) -> list[list[int]]:
        """One pass over the owner's entries. An index of terms would slow every write."""
        each = "(array_agg(serial ORDER BY serial DESC) FILTER (WHERE terms @@ '{}'))[:%(most)s]"
        columns = ", ".join(each.format(" & ".join(terms)) for terms in groups)
        # The empty vector has a long one unpacked once, and not for each group.
        own = "SELECT serial, terms || '' AS terms FROM {}memories WHERE owner = %(owner)s OFFSET 0"
        [row] = self.read(f"SELECT {columns} FROM ({own}) AS own", owner=owner.id, most=most)
        return [serials or [] for serials in row]

    def remove(self, where: str, **values: object) -> None:
        self.change(f"DELETE FROM {{}}memories WHERE {where}", **values)

    def shrink(self) -> None:
        """Autovacuum does that."""

    def _all(self, query: str) -> Iterator[tuple[Any, ...]]:
        self.change(f"DECLARE memory_rows NO SCROLL CURSOR FOR {query}")
        while rows := self.read(f"FETCH {SIZE} FROM memory_rows"):
            yield from rows
        self._run("CLOSE memory_rows")

    def dump(self) -> Iterator[Batch]:
        """Within a transaction."""
        owned = "AS each JOIN {}memory_owners AS owners ON id = owner"
        entries = f"SELECT name, each.serial, {_COLUMNS} FROM {{}}memories {owned}"
        return batches(
            owners=self._all("SELECT name, serial FROM {}memory_owners ORDER BY id"),
            entries=self._all(f"{entries} ORDER BY owner, each.serial"),
            marks=self._all(f"SELECT owners.name, each.name, value FROM {{}}memory_marks {owned}"),
            calls=self._all("SELECT * FROM {}model_calls"),
        )

    def load(self, batch: Batch) -> None:
        if batch.owners:
            self._run(_LOAD_OWNERS, **_columns("names serials", batch.owners))
        if batch.entries:
            self._run(_LOAD_ENTRIES, **_entry_columns(batch.entries))
        if batch.marks:
            self._run(_LOAD_MARKS, **_columns("names marks values", batch.marks))
        if batch.calls:
            self._run(_LOAD_CALLS, **_columns("jobs days calls", batch.calls))
