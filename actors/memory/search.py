"""Ranking a user's entries in a time that does not grow with how common the words are."""

import math
import sqlite3
from collections import defaultdict

from ambient_awareness.actors.memory.schema import SPAN
from ambient_awareness.actors.memory.words import terms_of

_MAX_QUERY = 8000
_MAX_WORDS = 32
_MAX_PAIRS = 96  # A word of a script without spaces is several terms.
_NEWEST = 200
_MATCHES = """SELECT rowid FROM words WHERE words MATCH ? AND rowid BETWEEN ? AND ?
    ORDER BY rowid DESC LIMIT ?"""


def search(
    database: sqlite3.Connection, owner: int, serial: int, query: str, limit: int
) -> list[int]:
    """Ids, best first: rare words count for more than common ones, and the newer wins a tie.

    FTS5's own ranking scores every match, and draws on all users' words.
    """
    terms = sorted(terms_of(query[:_MAX_QUERY], is_query=True), key=len, reverse=True)
    first, most = owner * SPAN, max(limit, _NEWEST)

    def newest(terms: list[str]) -> list[int]:
        match = " ".join(f'"{term}"' for term in terms)
        return [row for (row,) in database.execute(_MATCHES, (match, first, first + serial, most))]

    found, weights = {}, {}
    for word in terms[: _MAX_WORDS if query.isascii() else _MAX_PAIRS]:
        if rows := newest([word]):
            among = serial if len(rows) < most else first + serial - rows[-1] + 1
            found[word], weights[word] = rows, math.log(1.01 * among / len(rows))
    held: defaultdict[int, set[str]] = defaultdict(set)
    for word, rows in found.items():
        for row in rows:
            held[row].add(word)
    # An old entry may be among the newest for none of its words, but it is for them together.
    rarest = sorted(weights, key=weights.__getitem__, reverse=True)
    if any(len(rows) == most for rows in found.values()):
        for count in {2, 3, len(rarest)} - {1}:
            for row in newest(rarest[:count]):
                held[row].update(rarest[:count])
    ranked = sorted((math.fsum(weights[each] for each in held[row]), row) for row in held)
    return [row for _, row in reversed(ranked)][:limit]
