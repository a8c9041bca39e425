"""Text from outside is data: clipped, on one line, and unable to pose as anything else."""

import re
from functools import lru_cache

from ambient_awareness.events.clipping import abridged, tail
from ambient_awareness.events.masking import mask
from ambient_awareness.events.patterns import ZERO_WIDTH
from ambient_awareness.events.terminal import as_shown
from ambient_awareness.renderers.invisible import visible

_OPENERS = (
    "<\u02c2\u1438\u2039\u226e\u227a\u2329\u276c\u276e\u2770\u27e8\u27ea\u29fc\u3008\u300a"
    "\ufe64\uff1c\U0001d236"
)
_CLOSERS = (
    ">\u02c3\u1433\u203a\u226f\u227b\u232a\u276d\u276f\u2771\u27e9\u27eb\u29fd\u3009\u300b"
    "\ufe65\uff1e\U0001d237"
)
# Any name may be a wrapper's tag, so these list what cannot begin one: `<3`, `<= n`, `<- x`,
# a Chinese title, and `a < b` with no closing bracket after it.
_HARMLESS = r"<? ?\d|[=-] |=\d|[\u3041-\u9fff\uac00-\ud7a3]"
_COMPARED = rf"(?<=[ <].)<? \w++(?![-:|])(?![^{_CLOSERS}]*+.)"
_OPENER = re.compile(rf"[{_OPENERS}](?!{_HARMLESS}|{_COMPARED})", re.ASCII)
# Mistral's chat template has its tokens in square brackets.
_SQUARE = re.compile(r"(?ai)\[(?= ?/? ?(?:INST|SYSTEM_PROMPT|AVAILABLE_TOOLS|TOOL_[A-Z]+) ?\])")
_HIDDEN_TAG = re.compile(rf"(?i)<(?=[\s/{ZERO_WIDTH}]*{f'[{ZERO_WIDTH}]*'.join('awareness')})")


def untagged(line: str) -> str:
    """With no bracket that could begin a tag or a chat template's token. Idempotent."""
    return _SQUARE.sub("&#91;", _OPENER.sub("&lt;", line))


@lru_cache(maxsize=4096)
def _clean(text: str, limit: int, is_for_model: bool) -> str:
    text = visible(" ".join(text.split()))
    # A bar separates the parts of a line, so outside text gets a broken one.
    text = mask(text).replace(" | ", " ¦ ")
    return abridged(untagged(text) if is_for_model else text, limit)


def clean(text: str, limit: int = 80) -> str:
    """At most `limit` characters that are safe to put in a prompt or on a terminal."""
    return _clean(as_shown(text)[: limit + 1000], limit, True)


def clean_code(line: str, limit: int) -> str:
    """Like `clean`, but spaces and tabs stay, as a model may copy the line into an edit."""
    parts = re.split(r"([ \t]+)", as_shown(line)[: limit + 1000])
    spaced = (each if n % 2 else visible(" ".join(each.split())) for n, each in enumerate(parts))
    return abridged(untagged(mask("".join(spaced))), limit)


def legible(text: str, limit: int = 80) -> str:
    """Like `clean`, for what only a person reads: brackets stay as they are."""
    return _clean(as_shown(text)[: limit + 1000], limit, False)


def legible_lines(text: str) -> str:
    """All of a masked text for a person, with its lines and their indentation."""
    return "\n".join(visible(line.expandtabs(4)) for line in as_shown(text).splitlines())


def path_end(path: str, limit: int) -> str:
    """A long path loses its start, as its end says more."""
    whole = clean(path, 4096)
    return whole if len(whole) <= limit else "…" + tail(whole, limit - 1)


def without_tags(text: str) -> str:
    """A user's own message as it is, except that it can neither open nor close a block."""
    return _HIDDEN_TAG.sub("&lt;", text)


def clean_line(text: str) -> str:
    """A whole line of a host's section, which may have parts of its own."""
    return clean(text, 400).replace(" ¦ ", " | ")
