"""What a model's reply to a job says, without its thinking, wrapping and small talk."""

import json
import re
from contextlib import suppress

from ambient_awareness.actors.memory.words import words_of
from ambient_awareness.events.masking import safe_text
from ambient_awareness.events.thinking import without_thinking

_LONGEST = 16_000
_FENCE = re.compile(r"^[ \t]*(```|~~~)[\w-]*[ \t]*$|```", re.MULTILINE)
_WRAPPING = re.compile(r"</?(answer|response|output|facts?)>|<\|\w+\|>|</s>|\*\*", re.IGNORECASE)
_BULLET = re.compile(r"[-*+] |[•・] ?|\d{1,2}(?:[.)] |、)")
_OPENING = re.compile(
    r"((sure|certainly|of course|okay|ok)[!.,] *)?(here('s| is| are) [^:.]{0,100}(: |\.$))?",
    re.IGNORECASE,
)
_NO_ANSWER = re.compile(
    r"""\#+\ | .*[:\uff1a]$ | \W*(none|n/a|无|没有|なし|없음)\W*$ | (?-i:\W*NONE\b|.*\bNONE\W*$)
    | (there\ (are|is)\ )?(none\.|no\ (\w+\ )?(facts|questions?)\b) | there\ are\ none
    | (i'm|i\ am)\ (sorry|unable) | sorry, | i\ (cannot|can't|apologi[sz]e) | as\ an\ ai\b
    | let\ me\ know | (i\ )?hope\ (this|that)\ helps | would\ you\ like""",
    re.IGNORECASE | re.VERBOSE,
)
_STOPS = ".!?。\uff01\uff1f।؟"
_ENDED = re.compile(rf"[{_STOPS}][\"'”)」]*$")
_DANGLING = re.compile(r"([,;(\uff0c、]| (a|an|the|and|or|but|of|their|because|whose))$")
_SENTENCES = re.compile(r".*([.!?।؟](?= )|[。\uff01\uff1f])")


def answer_in(reply: object) -> str | None:
    """`None` when the model only thought, and never came to answer."""
    if not isinstance(reply, str):
        return ""
    text = _FENCE.sub("", reply[: 30 * _LONGEST])
    answer = without_thinking(text)
    return None if text.strip() and not answer else safe_text(answer[:_LONGEST])


def facts_in(answer: str) -> list[str]:
    """Of an answer with a list, only its items."""
    lines = _lines(answer)
    facts = [line for line, is_item in lines.items() if is_item] or list(lines)
    if facts and not _ENDED.search(facts[-1]):
        others_end = len(facts) > 1 and all(map(_ENDED.search, facts[:-1]))
        if others_end or _DANGLING.search(facts[-1]):
            facts.pop()  # It was cut off.
    return facts


def prose_in(answer: str) -> list[str]:
    """All of it as one text, up to its last whole sentence."""
    text = " ".join(_lines(answer))
    if not _ENDED.search(text):
        if whole := _SENTENCES.match(text):
            text = whole[0]
        elif _DANGLING.search(text):
            text = ""
    return [text] if text else []


def _lines(answer: str) -> dict[str, bool]:
    """The distinct lines that say something, and whether each is an item of a list."""
    lines: dict[str, bool] = {}
    for line in _listed(_WRAPPING.sub("", answer)):
        line = " ".join("".join(c if c.isprintable() else " " for c in line).split())
        if bullet := _BULLET.match(line):
            line = line[bullet.end() :]
        line = _OPENING.sub("", line, count=1)
        if words_of(line) and not _NO_ANSWER.match(line):
            lines.setdefault(line, bool(bullet))
    return lines


def _listed(answer: str) -> list[str]:
    """Its lines, or the texts in it when it is JSON, even if that was cut off."""
    if not re.match(r'\s*(\[\s*["{\]]|\{\s*")', answer):
        return answer.splitlines()
    texts = []
    for found in re.finditer(r'("(?:[^"\\]|\\.)*(?:"|\\?\Z))(\s*:)?', answer, re.DOTALL):
        if not found[2]:
            with suppress(ValueError):
                texts.append(json.loads(found[1]))
    return texts
