"""Made-up secrets in the forms that people write. It knows nothing of the patterns."""

import random
import re
import string
from collections.abc import Iterator
from typing import NamedTuple

from benchmarks.masking import forms

_ALNUM = string.ascii_letters + string.digits
_ALPHABETS = {
    "a": _ALNUM,
    "b": _ALNUM + "+/",
    "d": string.digits,
    "h": "0123456789abcdef",
    "l": string.ascii_letters,
    "p": _ALNUM + "!@#%^*_-+",
    "u": _ALNUM + "_-",
    "U": string.ascii_uppercase + "234567",
}
_WORDS = ["dragon", "sunshine", "marble", "falcon", "winter", "cobalt", "pepper", "lantern"]
_RANDOM = ["«h32»", "«h64»", "«a20»", "«a40»", "«u43»", "«b40»", "«b42»==", "«h8»-«h4»-«h4»-«h12»"]
_CHOSEN = ["«p12»", "«p20»", "«a10»", "{0}«d2»", "{1}«d4»!", "{1}@«d3»", "{0}{2}", "{0}-{2}-«d2»"]
_AROUND = ["{}", "{}", "failed: {}", "12:01:07 worker 3\n{}\nexit 1"]


class Case(NamedTuple):
    form: str
    text: str
    secrets: list[str]

    def shows_in(self, text: str) -> bool:
        """Whether any eight characters in a row of a secret are left, or all of a shorter one."""
        return any(
            secret[start : start + 8] in text
            for secret in self.secrets
            for start in range(max(len(secret) - 7, 1))
        )


def filled(form: str, chance: random.Random) -> tuple[str, list[str]]:
    """The form with random characters, and the longest stretch of them."""
    pieces = [""]

    def piece(found: re.Match[str]) -> str:
        pieces.append("".join(chance.choices(_ALPHABETS[found[1]], k=int(found[2]))))
        return pieces[-1]

    text = re.sub(r"«(\w)(\d+)»", piece, form.replace("␣", " ").replace("⏎", "\n"))
    return text, [each for each in pieces if len(each) == max(map(len, pieces))]


def _written(form: str, names: list[str], chance: random.Random) -> tuple[str, list[str]]:
    """People choose passwords, of which one in eight is only words. Machines make the others."""
    words = chance.choice(names).split()
    is_named = "«n" in form.lower()
    is_chosen = re.search("pass|pw", words[-1]) if is_named else chance.random() < 0.5
    first, second = chance.sample(_WORDS, 2)
    shape = chance.choice(_CHOSEN if is_chosen else _RANDOM).format(first, first.title(), second)
    value, titled = filled(shape, chance)[0], "".join(map(str.title, words))
    spellings = {
        "NAME": "_".join(words).upper(),
        "name": "_".join(words),
        "na-me": "-".join(words),
        "NaMe": titled,
        "naMe": titled[0].lower() + titled[1:],
        "V": value,
    }
    return re.sub(r"«([\w-]+)»", lambda each: spellings[each[1]], form.replace("⏎", "\n")), [value]


def cases(each: int, seed: int = 0) -> Iterator[Case]:
    chance, names = random.Random(seed), forms.NAMES.split(",")
    for _ in range(each):
        for form in forms.WRITTEN.strip("\n").split("\n"):
            text, secrets = _written(form, names, chance)
            yield Case(form, chance.choice(_AROUND).format(text), secrets)
        for form in forms.TOKENS.split():
            text, secrets = filled(form, chance)
            yield Case(form, chance.choice(_AROUND).format(text), secrets)
