"""Characters that nobody sees. They go, unless the spelling of a word or an emoji needs them."""

import re
import unicodedata

# Controls, format characters (bidirectional, zero-width, tags), surrogates and private use.
# Unassigned ones are kept, since which those are depends on the version of Python.
_CATEGORIES = {"Cc", "Cf", "Cs", "Co"}
_SELECTORS = "\u180b-\u180d\u180f\ufe00-\ufe0f\U000e0100-\U000e01ef"
_FILLERS = "\u034f\u115f\u1160\u17b4\u17b5\u3164\uffa0"
_EMOJI = "\u2190-\u21ff\u2300-\u23ff\u25a0-\u27bf\u2b00-\u2bff\U0001f000-\U0001faff"
# Arabic to Sinhala, Myanmar, Khmer, Mongolian, and Arabic's presentation forms.
_JOINING = "\u0620-\u0dff\u1000-\u109f\u1780-\u18af\ufb50-\ufdff\ufe70-\ufefc"
# Tags can spell out a hidden message, so only the flags that Unicode recommends keep theirs.
_REGIONS = "|".join(
    "".join(chr(0xE0000 + ord(letter)) for letter in code) for code in ("gbeng", "gbsct", "gbwls")
)
_NEEDED = (
    f"(?<=[{_EMOJI}])\ufe0f?\u200d(?=[{_EMOJI}])"
    f"|(?<=[{_JOINING}])[\u200c\u200d\u180e]"
    f"|(?<=[{_JOINING}]\u200d)\u200c"
    f"|(?<=\U0001f3f4)(?:{_REGIONS})\U000e007f"
    "|(?<=[0-9#*])\ufe0f(?=\u20e3)"
    "|[\u0600-\u0605\u06dd](?=[\u0660-\u0669\u06f0-\u06f9])"  # Signs that span a number
)
_AROUND_NEEDED = re.compile(f"({_NEEDED})")
# One selector picks a form of a symbol or an ideograph. More, or one after ASCII, only hide.
_HIDING = re.compile(
    f"[{_FILLERS}]|(?<![^\\0-\\x7f{_SELECTORS}{_FILLERS}])(?!\ufe0f\u20e3)[{_SELECTORS}]"
)


def visible(text: str) -> str:
    if not text.isprintable():
        pieces = _AROUND_NEEDED.split(text)
        pieces[::2] = ("".join(filter(_is_shown, each)) for each in pieces[::2])
        text = "".join(pieces)
    return _HIDING.sub("", text)


def _is_shown(char: str) -> bool:
    return unicodedata.category(char) not in _CATEGORIES
