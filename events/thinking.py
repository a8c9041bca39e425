"""A reasoning model's reply, without the thinking that comes before its answer."""

import re

_NAME = r"(?:seed:)?(?:think|thinking|thought|reasoning)"
_OPEN = rf"(?:<{_NAME}>|\[THINK\]|◁think▷|<\|channel\|>analysis)"
_CLOSE = rf"(?:</{_NAME}>|\[/THINK\]|◁/think▷|<\|channel\|>final<\|message\|>)"
_ANY_TAG = rf"<(?i:/?{_NAME}>|\|channel\|>)"  # Quick to rule out, as a turn pays for it.
_LONGEST = 500_000
# A tag within a sentence or in code is only being talked about.
_BLOCK = rf"(?ims)(^```.*?(?:^```|\Z))|^[ \t]*(?:{_OPEN}.*?(?:{_CLOSE}\s*|\Z))+"
_LONE_CLOSE = rf"(?i)(?<![`'\" (]){_CLOSE}|{_CLOSE}(?=[ \t]*(?:\n|\Z))"


def without_thinking(reply: str) -> str:
    """Nothing is left of a reply that was cut off while it thought."""
    reply = reply[:_LONGEST]
    if not (re.search(_ANY_TAG, reply) or "THINK]" in reply or "◁" in reply):
        return reply
    answer = reply
    if close := re.search(_LONE_CLOSE, reply):
        before = reply[: close.start()]
        # Some chat templates put the opening tag in the prompt.
        if not (re.search(f"(?i){_OPEN}", before) or before.count("```") % 2):
            answer = reply[close.end() :]
    answer = re.sub(_BLOCK, lambda found: found[1] or "", answer)
    return reply if answer == reply else answer.strip()
