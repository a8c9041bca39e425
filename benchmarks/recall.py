"""`recall` over many exchanges of one user, against a scan for the same words."""

import itertools
import random
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from ambient_awareness import Awareness, Recollection
from ambient_awareness.actors.memory.database import Database
from ambient_awareness.actors.memory.system import Message
from benchmarks.measuring import Row, median_time

QUERIES = {
    "a rare word": "w15000",
    "very common words": "w1 w2 w3",
    "a sentence": "w1 w4 w9 w30 w120 w700 w2500 w9000",
}


def _texts(count: int) -> list[str]:
    chance, words = random.Random(0), [f"w{rank}" for rank in range(1, 20_001)]
    zipf = list(itertools.accumulate(1 / rank for rank in range(1, 20_001)))
    return [" ".join(chance.choices(words, cum_weights=zipf, k=40)) for _ in range(count)]


def _fill(folder: Path, texts: list[str]) -> None:
    database, now = Database(folder, len(texts)), time.time()
    with database.open() as queries:
        for n, text in enumerate(texts):
            queries.add(Message(Recollection(user="default", key=str(n), at=now, text=text), None))
    database.close()
    with closing(sqlite3.connect(folder / "plain.db")) as plain, plain:
        plain.execute("CREATE TABLE entries (id INTEGER PRIMARY KEY, text TEXT)")
        plain.executemany("INSERT INTO entries VALUES (?, ?)", enumerate(texts))


def _scan(database: sqlite3.Connection, query: str) -> object:
    patterns = [f"%{word} %" for word in query.split()]
    score = " + ".join(["(text LIKE ?)"] * len(patterns))
    sql = f"SELECT text FROM entries ORDER BY {score} DESC, id DESC LIMIT 5"
    return database.execute(sql, patterns).fetchall()


def run(scratch: Path) -> Iterator[Row]:
    for count in (10_000, 100_000):
        _fill(folder := scratch / str(count), _texts(count))
        with (
            Awareness(store=folder, config={"sources": []}) as aware,
            closing(sqlite3.connect(folder / "plain.db")) as database,
        ):
            for name, query in QUERIES.items():
                assert aware.recall(query, user="default")
                ours = median_time(partial(aware.recall, query, user="default"), 9)
                scan = median_time(partial(_scan, database, query), 3)
                yield Row(f"Recall {name}, {count:,} exchanges", ours, "a LIKE scan", scan, 1)
