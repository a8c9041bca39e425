"""What each turn was told comes back from its recording, byte for byte."""

import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ambient_awareness import Awareness, events
from ambient_awareness.actors.storage import recorder
from ambient_awareness.coding.answer import answer
from ambient_awareness.events.base import owned_by
from ambient_awareness.integrations.runs import Briefer
from ambient_awareness.scenarios import ScenarioError, recorded_turns, replay
from ambient_awareness.service.operations import Operations

RELEASED = Path(__file__).parent / "fixtures" / "format-1"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "day.jsonl"


@pytest.fixture
def aware(make, file):
    return make(record=file).start()


@pytest.fixture
def turns(aware, file):
    def turns(**options):
        assert aware.flush()
        return recorded_turns(file, **options)

    return turns


def tell(aware, text):
    aware.emit(events.Note(text=text))
    aware.flush()


def last_block(messages):
    return messages[-1]["content"][-1]["text"]


@pytest.mark.slow
def test_every_turn_of_a_live_run_with_racing_emitters_and_conversations_comes_back(file):
    done, given = threading.Event(), {}

    def emit(seed):
        chance, number = random.Random(seed), 0
        while not done.is_set():
            number += 1
            user, key = chance.choice([None, "u0", "u1"]), f"k{chance.randrange(4)}"
            aware.emit(events.Note(text=f"né {seed}-{number} 日本", **owned_by(user)))
            aware.emit(events.Problem(key=key, text=f"trouble {number}", **owned_by(user)))
            aware.emit(events.ProblemCleared(key=f"k{chance.randrange(4)}", **owned_by(user)))
            if number % 5 == 0:
                aware.flush()

    def converse(seed):
        chance, mark = random.Random(seed), None
        user, profile = f"u{seed % 2}", ["full", "ops", "customer", "coding"][seed]
        for number in range(30):
            facts = {"Cart": number} if chance.random() < 0.5 else None
            with aware.turn("Hi", user=user, profile=profile, since=mark, facts=facts) as turn:
                updates = [turn.update() for _ in range(2)]
                aware.emit(events.Note(text=f"own {seed} {number}", user=user))
                aware.flush()
                updates.append(turn.update())
            given[turn.id] = user, profile, turn.context, tuple(filter(None, updates))
            mark = turn.mark

    config = {"sources": [], "record_max_mb": 0.2, "record_parts": 1000}
    with Awareness(config=config, record=file) as aware, ThreadPoolExecutor(6) as pool:
        emitters = [pool.submit(emit, seed) for seed in range(2)]
        try:
            list(pool.map(converse, range(4)))
        finally:
            done.set()
        for each in emitters:
            each.result()
    parts = list(file.parent.glob("day*.jsonl"))
    found = {t.id: (t.user, t.profile, t.context, t.updates) for t in recorded_turns(*parts)}
    assert found == given and len(given) == 120
    assert len(parts) > 1 and sum(len(each[3]) for each in given.values()) >= 100
    assert (
        replay(file).briefing("u0").text.split("\n")[1:]
        == aware.briefing("u0").text.split("\n")[1:]
    )


def test_inject_is_on_record_as_the_blocks_that_it_sent(aware, turns):
    messages = [{"role": "user", "content": "Deploy it"}]
    with aware.inject(messages, user="default") as turn:
        sent, context = [last_block(messages)], turn.context
    for news in ("the build is red", None):
        messages.append({"role": "assistant", "content": [{"type": "tool_use", "id": "1"}]})
        messages.append({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1"}]})
        if news:
            tell(aware, news)
        with aware.inject(messages):
            sent += [last_block(messages)] if news else []
    messages += [{"role": "assistant", "content": "Done"}, {"role": "user", "content": "Thanks"}]
    with aware.inject(messages) as quiet:
        assert messages[-1]["content"] == "Thanks"
    first, second = turns()
    assert (first.id, first.prompt, first.context) == (turn.id, "Deploy it", context)
    assert first.sent == tuple(sent) and "the build is red" in first.updates[0]
    assert (second.id, second.context, second.sent, second.tokens) == (
        quiet.id,
        quiet.context,
        (),
        0,
    )


def test_two_conversations_with_one_prompt_keep_their_own_updates(aware, turns, clock):
    chats, ids = [[{"role": "user", "content": "Go on"}] for _ in range(2)], []
    for number, messages in enumerate(chats):
        tell(aware, f"note {number}")
        with aware.inject(messages) as turn:
            ids.append(turn.id)
    tell(aware, "later")
    chats[0].append({"role": "assistant", "content": [{"type": "tool_use", "id": "1"}]})
    chats[0].append({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1"}]})
    with aware.inject(chats[0]):
        pass
    assert {each.id: len(each.updates) for each in turns()} == {ids[0]: 1, ids[1]: 0}


def test_a_call_that_is_tried_again_keeps_both_contexts(aware, turns):
    messages = [{"role": "user", "content": "Hello"}]
    with pytest.raises(TimeoutError), aware.inject(messages):
        failed = last_block(messages)
        raise TimeoutError
    tell(aware, "meanwhile")
    with aware.inject(messages) as turn:
        pass
    (found,) = turns()
    assert (found.context, found.sent) == (turn.context, (failed, last_block(messages)))


def test_the_updates_of_a_frameworks_run_belong_to_its_turn(aware, turns):
    run = Briefer(aware, "history", None, None, False).run("ann", human=True)
    blocks = [run.look([], "Hello")]
    id = run.shown()["turn"]
    tell(aware, "the build is red")
    blocks.append(run.look(blocks))
    run.shown()
    run.commit("Done")
    assert [(each.id, each.sent) for each in turns()] == [(id, tuple(blocks))]


def test_a_coding_agents_hooks_are_turns(aware, turns, tmp_path):
    session, told = {}, []
    for moment in ("start", "prompt", "after", "after"):
        if len(told) == 2:
            tell(aware, "CI is red")
        call = {"moment": moment, "conversation": "one", "text": "Fix it"}
        request = {"call": call, "session": session, "agent": "codex", "pid": 0, "mute": []}
        request |= {"project": str(tmp_path), "profile": "coding", "environ": {}}
        reply = answer(aware, request | {"keep_prompts": True, "knows_place": False})
        session = reply["session"]
        told.append(reply["text"])
    assert [bool(each) for each in told] == [True, False, True, False]
    assert [(t.prompt, t.sent) for t in turns()] == [(None, (told[0],)), ("Fix it", (told[2],))]


def test_what_reached_no_model_is_no_turn(aware, turns):
    aware.briefing()
    aware.turn("never read").commit()
    Operations(aware).call("mark", {"user": "default"})
    assert turns() == []


def test_no_subscriber_and_no_store_gets_them(make, file, tmp_path):
    aware, heard = make(record=file, store=tmp_path / "store").start(), []
    aware.subscribe(events.Event, heard.append)
    with aware.turn("Hi", facts={"Cart": "a rare thing"}):
        pass
    aware.stop()
    stored = b"".join(each.read_bytes() for each in (tmp_path / "store").glob("*.db*"))
    assert "a rare thing" in file.read_text() and events.UserMessage in map(type, heard)
    assert "a rare thing" not in repr(heard) and b"a rare thing" not in stored


def test_turns_that_could_not_be_written_are_counted(aware, file, monkeypatch):
    aware.flush()
    with monkeypatch.context() as patch:
        patch.setattr(recorder, "MAX_WAITING", 0)
        assert aware.turn("Hi", human=False).context
    aware.flush()
    with pytest.warns(UserWarning, match="up to 1 events and turns"):
        assert recorded_turns(file) == []


def test_a_turns_line_neither_ends_a_replay_early_nor_moves_its_clock(aware, file, clock):
    aware.flush()
    tell(aware, "before the stop")
    aware.stop()
    header, snapshot, *rest = file.read_text().splitlines()
    told = {
        "at": 500,
        "kind": "ambient.told",
        "turn": "1",
        "user": "u",
        "profile": "full",
        "text": "",
    }
    file.write_text("\n".join([header, snapshot, json.dumps(told), *rest]))
    assert "before the stop" in replay(file, at=10).briefing().text
    assert replay(file).briefing().text == aware.briefing().text


@pytest.mark.slow
def test_the_command_lists_turns_and_prints_only_their_bytes(aware, file, ambient, clock):
    with aware.turn("Hello \u202e\x1b[31m", user="ann", profile="ops") as turn:
        tell(aware, "né 日本")
        update = turn.update()
    clock.advance(120)
    aware.engage("Later", user="bob")
    aware.stop()
    listed = ambient("replay", file, "--turns").stdout.splitlines()
    assert listed[1].split()[:5] == ["2026-03-05", "14:00:00", turn.id, "ann", "ops"]
    assert listed[1].endswith("1        Hello") and len(listed) == 3
    for options in (["--user", "bob"], ["--from", "14:01"]):
        found = json.loads(ambient("replay", file, "--turns", "--format=json", *options).stdout)
        assert [each["prompt"] for each in found] == ["Later"]
    done = ambient("replay", file, "--turn", turn.id)
    assert (done.returncode, done.stdout) == (0, f"{turn.context}\n{update}\n")
    done = ambient("replay", file, "--turn", "7")
    assert (done.returncode, done.stdout) == (2, "") and "no turn has the id '7'" in done.stderr


@pytest.mark.slow
def test_a_released_recording_still_replays_and_says_that_it_lacks_turns(ambient, aware, file):
    old = next(RELEASED.glob("*.jsonl*"))
    assert ambient("replay", old).returncode == 0
    for option in (["--turns"], ["--turn", "1"]):
        done = ambient("replay", old, *option)
        assert done.returncode == 2 and "lacks what its turns were told" in done.stderr
    aware.engage("Hi")
    aware.flush()
    with pytest.warns(UserWarning, match="lacks what its turns"):
        assert len(recorded_turns(old, file)) == 1


def test_a_cut_off_recording_gives_its_whole_turns_and_a_bad_line_is_named(aware, file):
    context = aware.engage("Hi")
    aware.stop()
    whole = file.read_text()
    file.write_text(whole + '{"at":1,"kind":"ambient.told","tu')
    with pytest.warns(UserWarning, match="cut off here"):
        assert [each.context for each in recorded_turns(file)] == [context]
    file.write_text(whole + '{"at":1,"kind":"ambient.told","turn":"1"}\n')
    with pytest.raises(ScenarioError, match=r"day.jsonl:\d+: .*'user' is required"):
        recorded_turns(file)


def test_a_run_that_is_resumed_goes_on_with_its_turn(aware, turns):
    briefer = Briefer(aware, "history", None, None, False)
    blocks = [briefer.run("ann", human=True).look([], "Hello")]
    tell(aware, "waiting")
    briefer.run("ann", human=True).look([], "")  # Another conversation, begun with a picture.
    tell(aware, "approved")
    resumed = briefer.run("ann", human=True)
    blocks.append(resumed.look(blocks))
    assert {each.prompt: each.sent for each in turns()}["Hello"] == tuple(blocks)


def test_a_file_given_twice_and_a_clock_set_back_do_not_change_a_turn(aware, file, clock):
    with aware.turn("Hi") as turn:
        updates = []
        for text in ("first", "second"):
            clock.step(-300)
            tell(aware, text)
            updates.append(turn.update())
    aware.stop()
    (copy := file.with_name("copy.jsonl")).write_bytes(file.read_bytes())
    assert [each.sent for each in recorded_turns(file, copy)] == [(turn.context, *updates)]


@pytest.mark.parametrize(
    ("options", "error"),
    [
        (["--turns", "--profile", "ops"], "--turns does not take --profile"),
        (["--turn", "1", "--to", "5s"], "--turn does not take --at or --to"),
        (["--cut", "x", "--format", "json"], "--cut does not take --format"),
        (["--cut", "no/such/x"], "name a file in a folder that exists"),
        (["--turns", "--from", "13:00", "--to", "14:05"], "before it begins at 2026-03-06 13:00"),
    ],
)
def test_options_that_would_mislead_are_refused(aware, file, ambient, options, error):
    aware.engage("Hi")
    aware.stop()
    done = ambient("replay", file, *options)
    assert (done.returncode, done.stdout) == (2, "") and error in done.stderr
