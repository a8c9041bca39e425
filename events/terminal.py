"""Text that was written for a terminal, without what only steers the terminal."""

from itertools import pairwise

from ambient_awareness.events.patterns import compiled

_SEQUENCE = (
    r"(?:\x1b\[|\x9b)[0-?]*+(?:[ -/]*+[@-~]|\Z)"  # Colours and moves of the cursor
    r"|(?:\x1b[\]PX^_]|\x9d)[^\x07\x1b\x9c\x9d\n]*+(?:\x07|\x1b\\|\x9c)"  # Links and titles
    r"|\x1b\]\d+;[^\s\x1b]*+"  # A link that was cut off
    r"|\x1b(?:[#%()*+][0-~]|[78=>DEHMc\\])?"
)
# To the start of the line, or the line erased there. Both begin a new frame.
_REDRAW = r"\x1b\[[01]?G|\r\x1b\[[02]?K|\x1b\[2K\r"
_WIPED = "\r\x00\r"
_PROGRESS = (
    r"\d ?%|\d ?/ ?\d|\d ?[kKMG]i?B|\d:\d\d:\d\d|\.\.\.|[=#]{2}|[…\u2500-\u259f\u2800-\u28ff]"
    r"|(?:^| )[|/\\-](?: |$)"
)


def without_sequences(text: str) -> str:
    """Without colours, moves of the cursor, titles and the targets of links."""
    return compiled(_SEQUENCE).sub("", text)


def as_shown(text: str) -> str:
    """Without sequences, and with only the last frame of a progress bar. Idempotent."""
    if "\x1b" in text or "\x9b" in text or "\x9d" in text:
        text = without_sequences(compiled(_REDRAW).sub(_WIPED, text))
    if "\b" in text:
        text = _backspaced(text)
    if "\r" in text:
        text = "\n".join(map(_last_frame, text.split("\n")))
    return text


def _backspaced(text: str) -> str:
    kept: list[str] = []
    for char in text:
        if char != "\b":
            kept.append(char)
        elif kept and kept[-1] not in "\r\n":
            kept.pop()
    return "".join(kept)


def _last_frame(line: str) -> str:
    """A bare carriage return may also end a line of prose, which must not be lost."""
    body = line.rstrip("\r")
    if "\r" not in body:
        return line
    if _WIPED in line:
        shown = [each for each in line.split(_WIPED) if each.strip()]
        return _last_frame(shown[-1]) if shown else ""
    frames = [each for each in body.split("\r") if each.strip()]
    if len(frames) < 2 or any(_is_redrawn(*pair) for pair in pairwise(frames)):
        return "".join(frames[-1:]) + line[len(body) :]
    return line


def _is_redrawn(frame: str, following: str) -> bool:
    digits = compiled(r"[\d ]+")
    is_counting = digits.sub("", frame) == digits.sub("", following)
    return is_counting or compiled(_PROGRESS).search(frame) is not None
