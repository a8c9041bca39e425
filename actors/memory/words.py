"""Splitting text in any script into words, and into the terms that it is indexed and found by.

Where a script has no spaces, or joins particles to its words, each pair of neighbouring letters
is a term. That needs no dictionary. A change to `terms_of` needs a migration that indexes anew.
"""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise

_RUNS = (
    "(?P<han>[\u3005-\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]+)",
    "(?P<kana>[\u3041-\u30ff\u31f0-\u31ff]+)",
    "(?P<hangul>[\uac00-\ud7a3]+)",
    "(?P<unspaced>[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]+)",  # Thai, Lao, Burmese and Khmer.
)
_JOINED = "".join(each[each.index("[") + 1 : -3] for each in _RUNS)
# Accents, Hebrew and Arabic vowel signs, soft hyphens, joiners and variation selectors.
_OPTIONAL = "[\xad\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670\u200d\ufe00-\ufe0f]"  # noqa: E501
_ARABIC_ARTICLE = "\\b(?:[\u0648\u0628\u0643\u0641]?\u0627\u0644|\u0644\u0644)(?=\\w\\w)"
_ASCII_WORD = re.compile("[a-z0-9]+")
_FILLER = frozenset(
    "about after again also been before could does from have here into just like make more "  # noqa: SIM905
    "need please should some than thanks that their them then there these they this want "
    "were what when where which will with would your".split()
)
_FILLER_HAN = frozenset("的了是我你他她它们們这這那吗嗎呢吧啊在和有不也就都很请請个個一什么麼")


def _spaced(text: str) -> str:
    """With a space for all but letters, digits and the marks on them."""
    return "".join(char if unicodedata.category(char)[0] in "LNM" else " " for char in text)


def words_of(text: str) -> list[str]:
    """The distinct words between spaces and punctuation, in lower case."""
    words = _ASCII_WORD.findall(text.lower()) if text.isascii() else _spaced(text).lower().split()
    return list(dict.fromkeys(words))


def _plain(text: str) -> str:
    """Without what a reader takes for the same: case, width, accents and the Arabic article."""
    text = re.sub(_OPTIONAL, "", unicodedata.normalize("NFKD", text).casefold())
    return re.sub(_ARABIC_ARTICLE, "", unicodedata.normalize("NFC", text))


def _pairs(run: str) -> list[str]:
    letters: list[str] = []
    for char in run:
        if letters and unicodedata.category(char)[0] == "M":
            letters[-1] += char
        else:
            letters.append(char)
    return [a + b for a, b in pairwise(letters)] or letters


def _apart(text: str) -> tuple[list[str], list[str]]:
    """The words of scripts that have spaces, and the runs of those that lack them."""
    joined = f"[{_JOINED}]+"
    return words_of(re.sub(joined, " ", text)), re.findall(joined, _spaced(text))


def _scripts(run: str) -> Iterator[tuple[str | None, str]]:
    return ((each.lastgroup, each[0]) for each in re.finditer("|".join(_RUNS), run))


def terms_of(text: str, *, is_query: bool = False) -> list[str]:
    if text.isascii():  # It spares compiling the patterns.
        return words_of(text)
    terms, runs = _apart(_plain(text))
    for run in runs:
        terms += _pairs(run)
        for script, part in _scripts(run):
            # One such letter may be a word. Two that are asked for alone are one word.
            if script == "han" and not (is_query and len(part) == 2):
                terms += part
            elif script == "hangul" and not is_query:
                terms.append(part[0])
    return list(dict.fromkeys(terms))


def topics_of(text: str) -> list[str]:
    """The distinct words that may say what a text is about."""
    words, runs = _apart(unicodedata.normalize("NFKC", text))
    topics = [word for word in words if len(word) > 3 and word not in _FILLER]
    for script, part in (each for run in runs for each in _scripts(run)):
        if script == "han":
            for piece in "".join(" " if c in _FILLER_HAN else c for c in part).split():
                topics += _pairs(piece) if len(piece) > 4 else [piece]
        elif script == "kana":
            topics += re.findall("[\u30a1-\u30ff]{2,}", part)  # Hiragana is mostly grammar.
        elif len(part) > 1:
            topics.append(part)
    return [each for each in dict.fromkeys(topics) if len(each) < 40]
