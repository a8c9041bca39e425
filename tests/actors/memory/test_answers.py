import pytest

from ambient_awareness import events

pytestmark = pytest.mark.usefixtures("jobs_are_awaited")
CAT, BOTH = ["Has a cat."], ["Has a cat.", "Lives in Oslo."]


def kept(make, clock, job, reply):
    aware = make(
        config={"jobs": [job], "tick_seconds": 300, "default_user": "default"},
        complete=lambda _: reply,
    ).start()
    aware.emit(events.UserMessage(text="hello"))
    clock.advance(2400)
    assert aware.flush() and aware.state.jobs[job].runs == 1
    return sorted(
        each.text for each in aware.recall(reply[-999:], limit=20) if each.kind != "exchange"
    )


@pytest.mark.parametrize(
    ("reply", "facts"),
    [
        ("<think>\nOkay.\nSo.\nHm.\nWait.\nNo.\n</think>\n\n- Has a cat.", CAT),
        ("<think>" + "Let me see.\n" * 3000 + "</think>Has a cat.", CAT),
        ("<think>\nThe user said hello, so", []),
        ("The user said hello.\n</think>\n\nHas a cat.", CAT),
        ("```text\nHas a cat.\nLives in Oslo.\n```", BOTH),
        ('```json\n{"facts": ["Has a cat.", "Lives in Oslo.", "Works at', BOTH),
        ("Sure! Here are the facts.\nHas a cat.\nLet me know if you need more!", CAT),
        ("## Facts\nI read it all.\n1. **Has a cat.**\n2. Lives in Oslo.\nThat is all.", BOTH),
        ("- Has a cat.\n- Lives in Oslo.\n- Works as", BOTH),
        ("- Has a cat\n- Works for the", ["Has a cat"]),
        ("- Has a cat\n- Lives in Oslo", ["Has a cat", "Lives in Oslo"]),
        ("以下是事实\uff1a\n1、养了一只猫", ["养了一只猫"]),
        ("I'm sorry, but I cannot tell.", []),
        ("There are no lasting facts in these messages.", []),
        ("NONE (the user only said hello)", []),
        ("None of their pets is a dog.", ["None of their pets is a dog."]),
    ],
    ids=lambda each: str(each)[:30],
)
def test_only_the_facts_in_a_reply_are_kept(reply, facts, make, clock):
    assert kept(make, clock, "facts", reply) == facts


def test_prose_is_kept_to_its_last_whole_sentence(make, clock):
    reply = "<think>Hm.</think>Here is my view: They want v1.2 out. To help them, keep"
    assert kept(make, clock, "reflection", reply) == ["They want v1.2 out."]
