"""The records have the shapes that the agents in `tests/agents/package.json` write."""

import json

import pytest

from ambient_awareness.hooks.agents import claude_code, codex, copilot, gemini, qwen


@pytest.fixture
def hook_after(tmp_path):
    """Adds records to a transcript, and says whether the next hook finds a rewind."""
    path, kept = tmp_path / "transcript.jsonl", [None]

    def hook_after(adapter, *records):
        for each in records:
            with path.open("a") as file:
                is_text = isinstance(each, str)
                file.write(each if is_text else json.dumps(each, separators=(",", ":")) + "\n")
        is_rewound, place = adapter.rewound({"transcript_path": str(path)}, kept[0])
        kept[0] = json.loads(json.dumps(place))
        return is_rewound

    return hook_after


def message(id, parent, **more):
    return {"parentUuid": parent, "uuid": id} | more


def prompt(id, parent):
    return message(id, parent, type="user", permissionMode="default")


@pytest.mark.parametrize(
    ("records", "is_rewound"),
    [
        ([prompt("p3", "a2")], False),
        ([prompt("p3", "p2")], False),  # The answer was interrupted.
        ([message("hook", "a2"), message("result", "a2"), prompt("p3", "result")], False),
        ([{"type": "permission-mode", "permissionMode": "plan"}, prompt("p3", "a2")], False),
        ([message("r", "a1", toolUseResult={"permissionMode": "plan"})], False),
        ([message("c", None, subtype="compact_boundary"), prompt("p3", "a1")], False),
        (["not JSON\n", '{"permissionMode":\n'], False),
        ([prompt("p3", "a1")], True),
        ([prompt("p3", None)], True),
        ([prompt("p3", "a1"), message("a3", "p3"), prompt("p4", "a3")], True),
    ],
)
def test_in_claude_code_a_prompt_that_skips_the_one_before_is_one(hook_after, records, is_rewound):
    assert not hook_after(claude_code)
    assert not hook_after(claude_code, prompt("p1", None), message("a1", "p1"))
    assert not hook_after(claude_code, prompt("p2", "a1"), message("a2", "p2"))
    assert hook_after(claude_code, *records) == is_rewound
    assert not hook_after(claude_code)


def test_in_gemini_each_is_found_once_when_its_line_is_whole(hook_after):
    assert not hook_after(gemini, {"$rewindTo": "before the first hook"})
    assert not hook_after(gemini, {"content": '\n{"$rewindTo":"quoted"}'})
    assert not hook_after(gemini, '{"$rew')
    assert hook_after(gemini, 'indTo":"a"}\n')
    assert not hook_after(gemini, {"id": "b"})


def test_in_codex_it_is_a_new_transcript():
    found, place = [], None
    for name in ("a_b/r-1", "a_b/r-1", "r-1_2", "r-1_2", "archived/r-1_2", "r-1_3"):
        is_rewound, place = codex.rewound({"transcript_path": f"/{name}.jsonl"}, place)
        found.append(is_rewound)
    assert found == [False, False, True, False, False, True]


def test_qwen_records_a_rewind(hook_after):
    assert not hook_after(qwen, {"type": "user"})
    assert hook_after(qwen, {"type": "system", "subtype": "rewind"})
    assert not hook_after(qwen, {"type": "user", "text": '"subtype":"rewind"'})


@pytest.mark.parametrize("has_worked", [True, False])
def test_copilot_records_the_end_of_a_compaction(tmp_path, monkeypatch, has_worked):
    monkeypatch.setenv("COPILOT_HOME", str(tmp_path))
    _, place = copilot.rewound(given := {"session_id": "s"}, None)
    (path := tmp_path / "session-state/s/events.jsonl").parent.mkdir(parents=True)
    record = {"type": "session.compaction_complete", "data": {"success": has_worked}}
    path.write_text(json.dumps(record, separators=(",", ":")) + "\n")
    is_cut, place = copilot.rewound(given, place)
    assert (is_cut, copilot.rewound(given, place)[0]) == (has_worked, False)
