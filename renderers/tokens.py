"""A cautious token count that needs no tokenizer.

Each UTF-8 byte has a weight, and 40 weigh one token. On briefing-like text this counts about a
third more than real tokenizers do, where characters / 4 would count a third less. Weights add
up, so a line's cost is known from its parts.
"""

import string

from ambient_awareness.events.clipping import head

PER_TOKEN = 40


def _weight_of(byte: int) -> int:
    classes = {
        " ": 0,
        string.ascii_lowercase: 17,
        string.ascii_uppercase: 20,
        string.punctuation: 24,
        string.digits: 52,
    }
    return next((weight for chars, weight in classes.items() if chr(byte) in chars), 40)


_WEIGHTS = bytes(_weight_of(byte) for byte in range(256))


def weigh(text: str) -> int:
    return sum(text.encode().translate(_WEIGHTS))


def count_tokens(text: str) -> int:
    return -(-weigh(text) // PER_TOKEN) + 1


def allowance(max_tokens: int) -> int:
    """The greatest weight that stays within `max_tokens`."""
    return (max_tokens - 1) * PER_TOKEN


def cut(text: str, weight: int) -> str:
    """The text, or as much of it as fits with an ellipsis."""
    if weigh(text) <= weight:
        return text
    left = weight - weigh("…")
    for index, char in enumerate(text):
        left -= weigh(char)
        if left < 0:
            return head(text, index).rstrip() + "…"
    return text
