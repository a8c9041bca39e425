import pytest

from ambient_awareness import events
from ambient_awareness.actors.memory.words import topics_of

QUERIES = {
    "我下周要去北京出差": ["北京", "出差", "我什么时候去北京"],
    "我养了一只猫": ["猫", "我的猫叫什么"],
    "请用Python写脚本": ["python", "脚本"],
    "来週は東京でラーメンを食べます": ["東京", "ラーメン", "ﾗｰﾒﾝ", "食べる"],
    "내일 서울에서 회의가 있어요": ["서울", "회의는"],
    "집에 가고 싶다": ["집"],
    "ฉันชอบกินข้าวผัดมาก": ["ข้าวผัด", "กิน"],
    "ខ្ញុំចូលចិត្តកាហ្វេ": ["កាហ្វេ"],
    "मुझे किताब पसंद है": ["किताब"],
    "أحب القَهْوَة كثيرا": ["قهوة"],
    "אני אוהב שָׁלוֹם": ["שלום"],
    "Μένω στην Αθήνα": ["ΑΘΗΝΑ"],
    "Купил ёлку": ["ЕЛКУ"],
    "Tôi thích phở, in der Straße": ["pho", "STRASSE"],
    "running snake_case": ["runs", "snake"],
}


@pytest.fixture
def told(make, any_store):
    aware = make(store=any_store, config={"default_user": "default"}).start()
    for text in QUERIES:
        aware.emit(events.UserMessage(text=text))
    assert aware.flush()
    return aware


def test_a_word_finds_its_sentence_first_in_any_script(told):
    for text, queries in QUERIES.items():
        for query in queries:
            assert [each.text for each in told.recall(query, limit=1)] == [text], query


def test_a_word_that_only_shares_letters_finds_nothing(told):
    for query in ("南京", "부산", "कुतुब"):
        assert told.recall(query) == []


@pytest.mark.parametrize(
    ("text", "topics"),
    [
        ("我在北京出差。", ["北京出差"]),
        ("東京でラーメンを", ["東京", "ラーメン"]),
        ("서울 회의", ["서울", "회의"]),
        ("Please fix the café's tills", ["café", "tills"]),
    ],
)
def test_a_digest_names_words_and_not_sentences(text, topics):
    assert topics_of(text) == topics
