import pytest

from ambient_awareness import Awareness
from ambient_awareness.events.clipping import head, tail
from ambient_awareness.events.masking import safe_text
from ambient_awareness.renderers.escaping import clean, path_end
from ambient_awareness.renderers.tokens import cut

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
