"""What an index holds in place of words: hashes of their stems.

In a folder each user has a salt of their own, so what an index keeps of them means nothing once
the salt is gone. A change here needs a migration that indexes anew.
"""

from functools import lru_cache
from hashlib import blake2s

from ambient_awareness.actors.memory.words import terms_of

_LONGEST_STEMMED = 64
_MOST_TERMS = 20_000  # Of one text. PostgreSQL takes 1 MB.


@lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    import snowballstemmer  # type: ignore[import-untyped]  # Late, as it loads 30 languages.

    return str(snowballstemmer.stemmer("porter").stemWord(word))  # Threads cannot share one.


def hashed(salt: bytes, text: str, size: int = 16) -> str:
    return blake2s(salt + text.encode(), digest_size=size).hexdigest()


def index_term(salt: bytes, term: str) -> str:
    may_have_ending = 2 < len(term) <= _LONGEST_STEMMED and "a" <= term[-1] <= "z"
    return hashed(salt, _stem(term) if may_have_ending else term, 5)


def index_terms(salt: bytes, text: str) -> list[str]:
    """Sorted, so that they do not give away the order of the words."""
    return sorted({index_term(salt, term) for term in terms_of(text)[:_MOST_TERMS]})
