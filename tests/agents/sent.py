"""Finding our text in what an agent sends to its model."""

import re

WHOLE = "Read live from this machine"
STAMP = re.compile(r"\[(?:\w{3} \d{4}-\d\d-\d\d|Update at) \d\d:\d\d")


def texts(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for part in value for text in texts(part)]
    return [value] if isinstance(value, str) else []


def blocks(request):
    """Our blocks in the request, each with the rest of the text that it is in."""
    return [block for text in texts(request) for block in STAMP.split(text)[1:]]


def briefings(request):
    return [block for block in blocks(request) if WHOLE in block]


def after(change, step):
    """The user makes a change while the model thinks about its step."""

    def think(request):
        change()
        return step

    return think
