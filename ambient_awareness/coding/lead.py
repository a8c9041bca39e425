"""The rows that come before all lines of a hook's answer, as they bear on the next step."""

from collections.abc import Mapping
from typing import NamedTuple

from ambient_awareness.coding.files.words import file_words
from ambient_awareness.coding.memo import Memo, Untold
from ambient_awareness.coding.others.shared_work import SharedWork
from ambient_awareness.events.frozen import EMPTY
from ambient_awareness.renderers.tokens import allowance, cut, weigh
from ambient_awareness.state import State

_FOR_LINES = 60  # Tokens that are left for the header and the news in any case.


class Lead(NamedTuple):
    text: str = ""  # Each row starts with a newline.
    items: Mapping[str, list[str]] = EMPTY  # As in `FileWords`.
    remarks: tuple[str, ...] = ()  # Those that it has. The rest wait for the next call.


def lead_of(
    memo: Memo, files: Mapping[str, Untold], state: State, work: SharedWork, *, is_whole: bool
) -> Lead:
    """It may take most of the ceiling, unless a whole briefing needs that."""
    room = allowance(state.settings.max_tokens - _FOR_LINES) // 4 * (1 if is_whole else 3)
    share = room // 2 if files else room
    rest = cut("".join(f"\n{row}" for row in work.whose_edits()), share) if is_whole else ""
    told: list[str] = []
    for remark in memo.remarks:
        if weigh(f"{rest}\n{remark}") <= share or not rest:
            told.append(remark)
            rest += cut(f"\n{remark}", share)
    words = file_words(memo, files, state, room - weigh(rest))
    return Lead("".join(f"\n{row}" for row in words.rows) + rest, words.items, tuple(told))
