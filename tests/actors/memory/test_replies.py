import pytest

from ambient_awareness import events


def answer_many(aware):
    turns = [aware.turn(f"question {n}", user=f"user {n % 50}") for n in range(2000)]
    for turn in turns:
        turn.__enter__()
    for number, turn in enumerate(turns):
        turn.reply(f"answer {number}")
        turn.__exit__(None, None, None)
    assert aware.flush(50)


@pytest.mark.slow
def test_each_of_many_open_turns_keeps_its_reply(make, tmp_path):
    answer_many(aware := make(store=tmp_path).start())
    found = [e for n in range(50) for e in aware.recall("question", user=f"user {n}", limit=99)]
    assert sum(each.reply == each.text.replace("question", "answer") for each in found) == 2000


@pytest.mark.slow
def test_a_hosts_memory_gets_them_too(make):
    kept = {}

    class Own:
        def remember(self, entry):
            kept[entry.key] = entry

        recall = erase = remember

    answer_many(make(memory=Own()).start())
    assert sum(e.reply == e.text.replace("question", "answer") for e in kept.values()) == 2000


def test_a_turn_that_is_open_across_a_restart_keeps_its_reply(make, tmp_path):
    aware = make(store=tmp_path, config={"default_user": "default"}).start()
    with aware.turn("zebra") as turn:
        aware.stop()
        aware.start()
        turn.reply("<think>Hm.</think>stripes")
    assert aware.flush()
    assert aware.recall("zebra")[0].reply == "stripes"
    assert aware.state.users["default"].exchanges[-1].reply == "stripes"


@pytest.mark.parametrize(("answer", "advice"), [("</think>Restart it", "Restart it"), ("", None)])
def test_an_investigators_thinking_is_no_advice(answer, advice, make, until):
    aware, finished = make(), []
    aware.investigator()(lambda investigation: f"<think>Hm, is it the disk?{answer}")
    aware.subscribe(events.InvestigationFinished, finished.append)
    aware.start().emit(events.Problem(key="db", text="it is down"))
    assert until(lambda: finished)[0].recommendation == advice
