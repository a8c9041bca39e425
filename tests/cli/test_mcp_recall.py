"""The MCP server offers `recall` only where it could find something."""

import asyncio
import json

import pytest
from mcp import Client

from ambient_awareness.service.mcp import mcp_server

pytestmark = pytest.mark.slow

KEEP, DANA = "keep_prompts = true\n", "default_user = 'dana'\n"


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def config(tmp_path):
    return tmp_path / "ambient.toml"


@pytest.fixture
def recall(git, store, config):
    def recall(settings="", user=None, store=store):
        """What the tool finds about a cat, or `None` if it is not offered."""
        config.write_text(f"sources = []\n{settings}")
        server = mcp_server(str(store), (str(git.path),), user, 10, config=str(config))

        async def talk():
            async with asyncio.timeout(50), Client(server) as client:
                is_offered = "recall" in [each.name for each in (await client.list_tools()).tools]
                assert ("recall" in client.instructions) == is_offered
                if not is_offered:
                    return None
                return (await client.call_tool("recall", {"query": "cat"})).content[0].text

        return asyncio.run(talk())

    return recall


@pytest.mark.parametrize(
    ("settings", "user", "finds"),
    [
        ("", None, False),
        ("", "dana", False),
        (DANA, None, False),
        (KEEP, None, True),
        (KEEP + DANA, None, True),
        (KEEP + DANA, "dana", True),
        (KEEP + "remember = false", None, False),
    ],
)
def test_with_hooks_alone(recall, ambient, git, store, config, settings, user, finds):
    assert (recall(settings, user) is not None) == finds
    config.write_text(f"daemon = false\n{settings}")
    for event in ("UserPromptSubmit", "Stop"):
        call = {"hook_event_name": event, "session_id": "1", "prompt": "My cat is called Miso."}
        words = "hook", "claude-code", "--store", store, "--config", config
        assert ambient(*words, input=json.dumps(call | {"cwd": str(git.path)})).stderr == ""
    found = recall(settings, user)
    assert "Miso" in found if finds else found is None


def test_hooks_keep_nothing_for_another_user(recall):
    assert recall(KEEP, "lee") is None


def test_with_what_a_program_has_kept(recall, make, store):
    with make(store=store) as aware:
        aware.engage("My cat is called Miso.", user="dana")
    assert "Miso" in recall(user="dana") and "Miso" in recall(DANA)
    assert recall() is None
    assert recall("remember = false", "dana") is None


def test_with_a_server_that_may_keep_something_later(recall, server):
    assert "Nothing is remembered" in recall(user="dana", store=server.store)
    assert recall(store=server.store) is None
