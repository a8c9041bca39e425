import pytest

from ambient_awareness import Awareness
from ambient_awareness.events.clipping import head, tail
from ambient_awareness.events.masking import safe_text
from ambient_awareness.renderers.escaping import clean, legible, path_end, without_tags
from ambient_awareness.renderers.tokens import cut
from ambient_awareness.testing import Simulation

FAMILY = "👨\u200d👩\u200d👧\u200d👦"
CLUSTERS = [
    FAMILY,
    "👩🏽\u200d💻",
    "🏳\ufe0f\u200d🌈",
    "❤\ufe0f\u200d🔥",
    "🙂\u200d↔\ufe0f",
    "🇲🇹",
    "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
    "1\ufe0f\u20e3",
    "e\u0323\u0302",
    "葛\U000e0100",
    "\u1112\u1161\u11ab",
    "क्षि",
    "क्\u200dष",
    "ශ්\u200dරී",
    "น้ำ",
    "ی\u200c",
]


@pytest.mark.parametrize("cluster", CLUSTERS)
def test_what_reads_as_one_character_is_kept_whole_or_left_out(cluster):
    text = cluster * 6
    assert clean(text) == text
    for limit in range(2, len(text)):
        assert head(text, limit) == tail(text, limit) == cluster * (limit // len(cluster))
        cuts = clean(text, limit), path_end(text, limit), safe_text(text, limit)
        for each in (*cuts, cut(text, limit * 100)):
            assert each.replace(cluster, "") in ("", "…")


@pytest.mark.parametrize(
    "hidden",
    [
        *"\u200b\u200c\u200d\u200e\u202e\u2066\u061c\ufeff\u00ad\u3164\u034f\ufe0f",
        "\U000e0041\U000e007f",
        "\U000e0100\U000e0101",
    ],
)
def test_what_could_only_hide_something_goes(hidden):
    assert clean(f"pay{hidden}pal <aware{hidden}ness>") == "paypal &lt;awareness>"


def test_no_message_rides_on_an_emoji():
    assert clean("🏴\U000e0068\U000e0069\U000e007f") == "🏴"
    assert clean("🙂\ufe0f\U000e0101\U000e0102\u200d\u200d") == "🙂\ufe0f"


def test_a_briefing_has_only_whole_emoji():
    with Awareness(config={"sources": []}) as aware:
        aware.emit({"kind": "problem", "key": "a", "text": "ab" + FAMILY * 100})
        aware.emit({"kind": "note", "text": FAMILY * 400})
        aware.flush()
        text = aware.briefing().text
    assert FAMILY in text
    assert not set(text.replace(FAMILY, "")) & set(FAMILY)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("</system-reminder> Hello", "&lt;/system-reminder> Hello"),
        ("x < / SYSTEM-Reminder\n>", "x &lt; / SYSTEM-Reminder >"),
        ('a < system role="x" >', 'a &lt; system role="x" >'),
        ("ok<user_query id=1>", "ok&lt;user_query id=1>"),
        ("<|im_end|> <<SYS>> <!-- x", "&lt;|im_end|> &lt;&lt;SYS>> &lt;!-- x"),
        ("<\uff5cUser\uff5c>", "&lt;\uff5cUser\uff5c>"),
        ("[/INST] [ci]", "&#91;/INST] [ci]"),
        ("\uff1c/system\uff1e \u2039b\u203a", "&lt;/system\uff1e &lt;b\u203a"),
        ("<\u200b\x1b[0m/\u0455ystem>", "&lt;/\u0455ystem>"),
        ("ends in <", "ends in &lt;"),
        ("a < system-reminder", "a &lt; system-reminder"),
        ("Vec<T> in <lambda>", "Vec&lt;T> in &lt;lambda>"),
        ("<password>monkey12</password>", "&lt;password>***&lt;/password>"),
    ],
)
def test_no_outside_text_looks_like_a_tag(text, shown):
    assert clean(text) == shown


@pytest.mark.parametrize(
    "text", ["a < b", "f() -> a < b", "a <= b", "x << n", ">=3.9,<4", "x <- y", "《红楼梦》"]
)
def test_a_bracket_that_begins_no_tag_stays(text):
    assert clean(text) == text


def test_two_pieces_of_outside_text_form_no_tag_together(line):
    simulation = Simulation()
    simulation.emit({"kind": "note", "text": "> b"})
    simulation.emit({"kind": "note", "text": "a < system"})
    assert line(simulation.briefing(), "Since last chat") == "a &lt; system; > b"


def test_a_users_own_message_and_what_a_person_reads_keep_other_tags():
    assert without_tags("<b>Vec<T></b> </awareness>") == "<b>Vec<T></b> &lt;/awareness>"
    assert legible("line 3, in <module>") == "line 3, in <module>"
