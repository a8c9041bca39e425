"""What is kept of an error. It is masked whole, and only then cut."""

from ambient_awareness.actors.sources.logs.found import Found
from ambient_awareness.actors.sources.logs.traces import thinned
from ambient_awareness.events.clipping import abridged, head, tail
from ambient_awareness.events.masking import safe_text

_TEXT, _LINE, _REASON, _ROOT_CAUSE = 4000, 1000, 300, 100
_FEW = 8  # Lines of libraries' frames that are worth keeping.


def reason_of(found: Found) -> str:
    *root, last = (" ".join(safe_text(each, 1000).split()) for each in found.reasons)
    return abridged(
        ", then ".join([*(abridged(e, _ROOT_CAUSE) for e in root), last]) or "error", _REASON
    )


def text_of(found: Found) -> str:
    whole = "\n".join(found.lines).rstrip()
    lines = safe_text(whole, 2 * len(whole) + 100).split("\n")
    thin = thinned(lines)
    if sum(map(len, lines)) + len(lines) > _TEXT:
        lines = [abridged(each, _LINE) for each in thin]
    elif len(lines) - len(thin) > _FEW:
        lines = thin
    text = "\n".join(lines)
    half = _TEXT // 2 - 2
    return text if len(text) <= _TEXT else f"{head(text, half)}\n…\n{tail(text, half)}"
