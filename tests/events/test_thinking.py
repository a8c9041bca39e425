import pytest

from ambient_awareness.events.thinking import without_thinking


@pytest.mark.parametrize(
    "reply",
    [
        "<think>a\nb</think>\n\nYes.",
        " <Thinking>a</Thinking><think>b</think>Yes.",
        "a\n</think>\nYes.",
        "a.</think>Yes.",
        "[THINK]a[/THINK]Yes.",
        "◁think▷a◁/think▷Yes.",
        "<|channel|>analysis<|message|>a<|start|>assistant<|channel|>final<|message|>Yes.",
        "Yes.\n<think>But wait",
    ],
)
def test_thinking_is_left_out(reply):
    assert without_thinking(reply) == "Yes."


@pytest.mark.parametrize(
    "reply",
    [
        "Strip the <think> tag first.",
        "It ends with `</think>`, or with </think> alone.",
        "Like this:\n```\n<think>a</think>\n```\n",
        "```\n</think>\n```",
        " a < b\n",
    ],
)
def test_talk_about_the_tags_stays(reply):
    assert without_thinking(reply) == reply
