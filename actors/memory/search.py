"""Ranking a user's entries, by the newest that have each word."""

import math
from collections import defaultdict
from collections.abc import Callable

from ambient_awareness.actors.memory.index_terms import index_term
from ambient_awareness.actors.memory.system import Owner
from ambient_awareness.actors.memory.words import terms_of

_MAX_QUERY = 8000
_MAX_WORDS = 32
_MAX_PAIRS = 96  # A word of a script without spaces is several terms.
_NEWEST = 200

Newest = Callable[[Owner, list[list[str]], int], list[list[int]]]


def search(newest: Newest, owner: Owner, query: str, limit: int) -> list[int]:
    """Serials, best first: rare words count for more than common ones, and the newer wins a tie.

    A database's own ranking scores every match, and draws on all users' words.
    """
    words = sorted(terms_of(query[:_MAX_QUERY], is_query=True), key=len, reverse=True)
    words = words[: _MAX_WORDS if query.isascii() else _MAX_PAIRS]
    terms = list(dict.fromkeys(index_term(owner.salt, word) for word in words))
    if not terms:
        return []
    most = max(limit, _NEWEST)
    found = newest(owner, [[term] for term in terms], most)
    weights, held = {}, defaultdict[int, set[str]](set)
    for term, rows in zip(terms, found, strict=True):
        if rows:
            among = owner.serial if len(rows) < most else owner.serial - rows[-1] + 1
            weights[term] = math.log(1.01 * max(among, len(rows)) / len(rows))
        for row in rows:
            held[row].add(term)
    # An old entry may be among the newest for none of its words, but it is for them together.
    rarest = sorted(weights, key=weights.__getitem__, reverse=True)
    if len(rarest) > 1 and any(len(rows) == most for rows in found):
        groups = [rarest[:count] for count in {2, min(3, len(rarest)), len(rarest)}]
        for group, rows in zip(groups, newest(owner, groups, most), strict=True):
            for row in rows:
                held[row].update(group)
    ranked = sorted((math.fsum(weights[each] for each in held[row]), row) for row in held)
    return [row for _, row in reversed(ranked)][:limit]
