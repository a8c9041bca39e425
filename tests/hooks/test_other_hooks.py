import json

import pytest

from ambient_awareness.hooks.other_hooks import has_other_hooks


@pytest.mark.parametrize(
    ("event", "command", "is_other"),
    [
        ("PostToolUse", "eslint --fix", True),
        ("PostToolUse", "/bin/ambient hook claude-code", False),
        ("Stop", "say done", False),
    ],
)
def test_only_a_strangers_hook_after_a_tool_counts(tmp_path, event, command, is_other):
    (tmp_path / ".claude").mkdir()
    settings = {"hooks": {event: [{"hooks": [{"type": "command", "command": command}]}]}}
    (tmp_path / ".claude/settings.json").write_text(json.dumps(settings))
    assert has_other_hooks("claude-code", str(tmp_path)) == is_other


def test_settings_with_a_comment_and_a_byte_order_mark_are_read(tmp_path):
    (tmp_path / ".qwen").mkdir()
    settings = {"hooks": {"PostToolUse": [{"hooks": [{"command": "ruff format"}]}]}}
    (tmp_path / ".qwen/settings.json").write_text(f"// Mine\n{json.dumps(settings)}", "utf-8-sig")
    assert has_other_hooks("qwen", str(tmp_path))
