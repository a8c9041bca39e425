"""Reading the news back out of a briefing's text."""

import re


def heard_in(text):
    """The items that are listed, and how many more are counted."""
    found = re.search(r"^Since last chat: (.*?) ?(?:\(\+(\d+) more\))?$", text, re.MULTILINE)
    if not found:
        return [], 0
    return found[1].split("; ") if found[1] else [], int(found[2] or 0)
