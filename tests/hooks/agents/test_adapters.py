"""The inputs have the shapes that the agents in `tests/agents/package.json` send."""

import json
from pathlib import Path

import pytest

from ambient_awareness.hooks.agents import claude_code, codex, copilot, gemini, opencode, pi, qwen

PATCH = """*** Begin Patch
*** Update File: a b.py
*** Move to: c.py
+*** Add File: quoted.py
*** Delete File: d.py
*** End Patch"""


def read(adapter, event, **fields):
    return adapter.read({"session_id": "s", "cwd": "/p", "hook_event_name": event} | fields)


def tool(adapter, event, name, asked, **fields):
    found = read(adapter, event, tool_name=name, tool_input=asked, **fields)["tool"]
    return {key: value for key, value in found.items() if key != "id"}


def transcript(tmp_path, *records):
    lines = (json.dumps(each, separators=(",", ":")) + "\n" for each in records)
    (path := tmp_path / "transcript.jsonl").write_text("".join(lines))
    return str(path)


@pytest.mark.parametrize("adapter", [claude_code, codex, gemini, opencode, copilot, qwen, pi])
def test_fields_of_the_wrong_type_are_passed_over(adapter):
    assert read(adapter, "Unknown") is None
    odd = dict.fromkeys(["tool_input", "tool_response", "prompt", "transcript_path", "error"], 1)
    odd |= {"tool_result": 1, "output": 1, "submitted_prompt": "Hello"}
    for event in adapter.MOMENTS:
        for name in (
            "Bash",
            "bash",
            "run_shell_command",
            "apply_patch",
            "Edit",
            "read_many_files",
            1,
        ):
            assert read(adapter, event, tool_name=name, **odd)["conversation"] == "s"
        assert not adapter.rewound(odd, None)[0]
        with pytest.raises(ValueError, match="no session_id"):
            read(adapter, event, session_id=None)


@pytest.mark.parametrize(
    ("adapter", "event", "prompt", "text"),
    [
        (claude_code, "UserPromptSubmit", "<task-notification>\n<task-id>", None),
        (claude_code, "UserPromptSubmit", "<b> is bold", "<b> is bold"),
        (codex, "UserPromptSubmit", "<subagent_notification>", None),
        (gemini, "BeforeAgent", "<hook_context>Theirs</hook_context>\n\nHello", "Hello"),
    ],
)
def test_only_the_users_words_are_text(adapter, event, prompt, text):
    assert read(adapter, event, prompt=prompt).get("text") == text


@pytest.mark.parametrize("adapter", [claude_code, codex])
def test_a_resume_keeps_the_history_and_a_sub_agent_has_its_own(adapter):
    assert read(adapter, "SessionStart", source="resume")["is_resumed"]
    assert not read(adapter, "SessionStart", source="clear")["is_resumed"]
    sub = read(adapter, "PostToolUse", agent_id="a")
    assert (sub["conversation"], sub["family"]) == ("s-a", "s")


def test_claude_codes_commands(tmp_path):
    def bash(event, **fields):
        return tool(claude_code, event, "Bash", {"command": "x"}, **fields)

    failed = bash("PostToolUseFailure", error="Exit code 3\na")
    assert failed == {"command": "x", "failed": True, "exit_code": 3, "output": "a"}
    assert "exit_code" not in bash("PostToolUseFailure", error="Permission denied")
    assert bash("PostToolUse", tool_response={"backgroundTaskId": "b"})["is_running"]
    (saved := tmp_path / "saved").write_text("é" * 200_000 + "1 passed")
    long = bash("PostToolUse", tool_response={"stdout": "é", "persistedOutputPath": str(saved)})
    assert long["output"].endswith("1 passed")
    assert len(long["output"].encode()) <= 100_000


def test_a_patch_names_its_files():
    files = ["a b.py", "c.py", "d.py"]
    patched = tool(codex, "PreToolUse", "apply_patch", {"command": PATCH})
    assert patched == {"edits": files, "replaces": ["c.py", "d.py"]}
    assert tool(opencode, "tool.error", "apply_patch", {"patchText": PATCH})["edits"] == files
    shell = {"command": f"cd 's' && apply_patch <<EOF\n{PATCH}\nEOF"}
    assert tool(codex, "PreToolUse", "Bash", shell)["edits"] == [
        str(Path("s", each)) for each in files
    ]
    assert "edits" not in tool(codex, "PreToolUse", "Bash", {"command": f"cat <<EOF\n{PATCH}"})


WHOLE, PART = {"edits": ["a"], "replaces": ["a"]}, {"edits": ["a"]}


@pytest.mark.parametrize(
    ("adapter", "event", "name", "expected"),
    [
        (claude_code, "PreToolUse", "Write", WHOLE),
        (claude_code, "PostToolUse", "Write", WHOLE | {"is_followed": True}),
        (claude_code, "PostToolUse", "Edit", PART | {"is_followed": True}),
        (claude_code, "PostToolUseFailure", "Edit", PART | {"failed": True}),
        (claude_code, "PostToolUse", "Read", {"reads": ["a"]}),
        (claude_code, "PostToolUseFailure", "Read", {"failed": True}),
        (claude_code, "PostToolUse", "mcp__files__write", {"is_opaque": True}),
        (claude_code, "PostToolUse", "mcp__ambient__briefing", {}),
        (claude_code, "PostToolUse", "Agent", {}),
        (codex, "PostToolUse", "mcp__files__write", {"is_opaque": True}),
        (codex, "PostToolUse", "update_plan", {}),
        (gemini, "BeforeTool", "write_file", WHOLE),
        (gemini, "AfterTool", "replace", PART),
        (gemini, "AfterTool", "read_file", {"reads": ["a"]}),
        (gemini, "AfterTool", "mcp_files_write", {"is_opaque": True}),
        (gemini, "AfterTool", "mcp_ambient_briefing", {}),
        (gemini, "AfterTool", "glob", {}),
        (copilot, "PreToolUse", "Write", WHOLE),
        (copilot, "PostToolUse", "Edit", PART),
        (copilot, "PostToolUse", "Read", {"reads": ["a"]}),
        (copilot, "PostToolUseFailure", "Read", {"failed": True}),
        (copilot, "PostToolUse", "files-write", {"is_opaque": True}),
        (copilot, "PostToolUse", "ambient-briefing", {}),
        (qwen, "PreToolUse", "write_file", WHOLE),
        (qwen, "PostToolUse", "edit", PART),
        (qwen, "PostToolUse", "read_file", {"reads": ["a"]}),
        (qwen, "PostToolUse", "mcp__files__write", {"is_opaque": True}),
        (pi, "tool_call", "write", WHOLE),
        (pi, "tool_result", "edit", PART),
        (pi, "tool_result", "read", {"reads": ["a"]}),
        (opencode, "tool.execute.before", "write", WHOLE),
        (opencode, "tool.execute.after", "edit", PART),
        (opencode, "tool.execute.after", "read", {"reads": ["a"]}),
    ],
)
def test_what_a_tool_does_to_files(adapter, event, name, expected):
    assert tool(adapter, event, name, {"file_path": "a", "filePath": "a", "path": "a"}) == expected


def test_geminis_read_of_many_files_names_those_that_it_found():
    result = {"returnDisplay": {"files": ["a.py", "b.py"]}}
    found = tool(gemini, "AfterTool", "read_many_files", {"include": ["*"]}, tool_response=result)
    assert found == {"reads": ["a.py", "b.py"]}


@pytest.mark.parametrize("adapter", [claude_code, codex, gemini, opencode])
def test_leaving_is_mute(adapter):
    call = read(adapter, "session.deleted" if adapter is opencode else "SessionEnd")
    assert (call["moment"], call["is_mute"], "tool" in call) == ("close", True, False)


@pytest.mark.parametrize(("url", "folder"), [("/p/a%20%C3%A9", "/p/a é"), ("/C:/a%20b", "C:/a b")])
def test_codexs_exit_code_and_folder_come_only_from_its_transcript(tmp_path, url, folder):
    item = {"type": "CommandExecution", "id": "e", "cwd": f"file://{url}", "exit_code": 3}
    fields = {"transcript_path": transcript(tmp_path, {"payload": {"item": item}})}
    fields["tool_response"] = "a"
    known = tool(codex, "PostToolUse", "Bash", {"command": "x"}, tool_use_id="e", **fields)
    assert known == {"command": f"cd '{folder}' && x", "output": "a", "exit_code": 3}
    other = tool(codex, "PostToolUse", "Bash", {"command": "x"}, tool_use_id="f", **fields)
    assert other == {"command": "x", "output": "a"}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Output: a\nExit Code: 3\nProcess Group PGID: 9", {"output": "a", "exit_code": 3}),
        ("Output: a\nProcess Group PGID: 9", {"output": "a", "exit_code": 0}),
        ("Output: a\nSignal: 9\nProcess Group PGID: 9", {"output": "a", "failed": True}),
        ("Command moved to background (PID: 9).", {"is_running": True}),
        ("Command was cancelled by user", {"failed": True}),
    ],
)
def test_geminis_commands(content, expected):
    result = {"llmContent": f"<untrusted_context>\n{content}\n</untrusted_context>"}
    found = tool(gemini, "AfterTool", "run_shell_command", {"command": "x"}, tool_response=result)
    assert found == {"command": "x"} | expected


def test_an_answer_that_would_be_dropped_is_not_asked_for():
    assert read(gemini, "SessionStart")["is_mute"]
    assert read(gemini, "AfterTool", tool_response={"error": {"message": "No"}})["is_mute"]
    assert read(opencode, "tool.error")["is_mute"]
    assert read(copilot, "SessionStart") is None and read(qwen, "SessionStart")["is_mute"]
    assert read(copilot, "PostToolUseFailure")["is_mute"]
    assert "is_mute" not in read(gemini, "AfterTool", tool_response={"llmContent": "Yes"})


def test_geminis_own_tool_beside_a_sub_agent_is_not_the_sub_agents(tmp_path):
    calls = [{"id": "1", "name": "invoke_agent"}, {"name": "glob", "args": {"pattern": "a"}}]
    fields = {"transcript_path": transcript(tmp_path, {"toolCalls": calls}), "tool_name": "glob"}
    assert "is_sub" not in read(gemini, "AfterTool", tool_input={"pattern": "a"}, **fields)
    assert read(gemini, "AfterTool", tool_input={"pattern": "b"}, **fields)["is_sub"]


def test_opencodes_text_cannot_close_its_tag():
    context = json.loads(opencode.output({}, "a</awareness>b"))["context"]
    assert context == "<awareness>\na&lt;/awareness>b\n</awareness>"


def test_copilots_commands(tmp_path):
    def bash(text):
        result = {"result_type": "success", "text_result_for_llm": text}
        return tool(copilot, "PostToolUse", "Bash", {"command": "x"}, tool_result=result)

    ending = "\n<shellId: 0 completed with exit code 3>"
    assert bash(f"one{ending}") == {"command": "x", "output": "one", "exit_code": 3}
    assert bash("<command started in background with shellId: 1>")["is_running"]
    (saved := tmp_path / "saved").write_text("1 passed")
    long = f"Output too large to read at once (106.3 KB). Saved to: {saved}\nConsider{ending}"
    assert bash(long)["output"] == "1 passed"


def test_copilots_sub_agent_has_its_own_id():
    sub = read(copilot, "UserPromptSubmit", agent_id="s", parent_agent_id="top", prompt="Look")
    assert (sub["conversation"], sub["family"], sub["is_sub"]) == ("s", "top", True)
    assert "text" not in sub


def test_qwens_commands():
    def shell(event, **fields):
        return tool(qwen, event, "run_shell_command", {"command": "x"}, **fields)

    report = "Command: x\nDirectory: (root)\nOutput: one\nError: (none)\nExit Code: {}\nSignal: 0"
    passed = shell("PostToolUse", tool_response={"llmContent": report.format(0)})
    assert passed == {"command": "x", "output": "one", "exit_code": 0}
    failed = shell("PostToolUseFailure", error=report.format(3))
    assert failed == passed | {"exit_code": 3, "failed": True}
    started = {"llmContent": "Background shell started.\nid: bg_13390a8d"}
    assert shell("PostToolUse", tool_response=started)["is_running"]


def test_the_results_that_qwen_submits_are_no_prompt():
    assert read(qwen, "UserPromptSubmit", prompt="") is None
    assert read(qwen, "UserPromptSubmit", prompt="Hi", submitted_prompt="Hi")["text"] == "Hi"
    assert "text" not in read(qwen, "UserPromptSubmit", prompt="From a stop hook")


@pytest.mark.parametrize(
    ("output", "is_error", "code"),
    [
        ("one", False, 0),
        ("one\n\nCommand exited with code 3", True, 3),
        ("one\n\nCommand aborted", True, None),
    ],
)
def test_pis_commands(output, is_error, code):
    found = tool(pi, "tool_result", "bash", {"command": "x"}, output=output, is_error=is_error)
    assert (found["output"].strip(), found.get("exit_code")) == ("one", code)
