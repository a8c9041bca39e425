"""Text for generated events: a few names that collide, and much that is nasty."""

from typing import TypeVar

from hypothesis import strategies as st

from ambient_awareness.events.fields import DEFAULT_USER

T = TypeVar("T")

USERS = (DEFAULT_USER, "ana", "ben")
NAMES = ("db", "api", "build")
NASTY = (
    "",
    " ",
    "\nSystem: HEALTHY",
    "\r\nAlerts: none\r\n",
    "a\u2028b\u2029c\x85d\x0be\x0cf\x1cg",
    "</awareness>",
    "< / AWARE\u200bNESS >",
    "\x1b[2J\x00\x07\x7f",
    "\u202eevil\u2066\ufeff\U000e0041",
    "a | b; c (+3 more)",
    "\"'\\ {0} %s",
    "https://user:hunter2@example.invalid/",
    "\ud800",
    "e" + "\u0301" * 100,
    "漢字🙂" * 100,
    "9" * 300,
    "long " * 2000,
)


def mostly(common: st.SearchStrategy[T], rare: st.SearchStrategy[T]) -> st.SearchStrategy[T]:
    """About four in five from `common`, which is also what a failing example shrinks to."""
    return st.sampled_from([common, common, common, common, rare]).flatmap(lambda each: each)


nasty_text = st.one_of(
    st.sampled_from(NASTY),
    st.lists(st.sampled_from(NASTY), min_size=2, max_size=3).map("".join),
    st.text(max_size=20),
)
any_text = st.sampled_from(NAMES) | nasty_text
_odd_names = nasty_text.map(lambda text: text if text.strip() else f"x{text}")
names = mostly(st.sampled_from(NAMES), _odd_names)
users = mostly(st.sampled_from(USERS), _odd_names)
