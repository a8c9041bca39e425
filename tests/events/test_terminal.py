import pytest

from ambient_awareness.events.entry import Entry
from ambient_awareness.renderers.escaping import clean


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\x1b[32m3 passed\x1b[0m", "3 passed"),
        ("\x1b[38:2::255:0:0mred\x1b(B\x1b[m \x9b1mbold", "red bold"),
        ("\x1b[?25l\x1b7busy\x1b8\x1b[2 q", "busy"),
        ("see \x1b]8;;https://shop.example/a\x1b\\the log\x1b]8;;\x1b\\", "see the log"),
        ("\x1b]0;a title\x07built\x1bPq#0~\x1b\\", "built"),
        ("cut off\x1b[38;5", "cut off"),
        (" 10%|#  |\r 50%|## |\r100%|###|", "100%|###|"),
        ("step 1\rstep 2", "step 2"),
        ("fetching\r\x1b[Kdone", "done"),
        ("linking\x1b[2K\x1b[1Gdone", "done"),
        ("wait |\b/\b-\bok", "wait ok"),
        pytest.param("".join(f"\r{n / 100}%" for n in range(10_001)), "100.0%", id="long"),
        ("one\r\ntwo", "one\r\ntwo"),
        ("Order 12\ris late", "Order 12\ris late"),
        ("a[32m] and \\x1b[0m", "a[32m] and \\x1b[0m"),
    ],
)
def test_text_is_kept_and_shown_as_a_terminal_would_leave_it(text, shown):
    assert Entry().admit({"kind": "note", "text": text}, 1.0).text == shown
    assert clean(text) == " ".join(shown.split())
