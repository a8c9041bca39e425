"""An edit that a hook has announced is read and stored before the next hook asks for it."""

import sys

import pytest

from ambient_awareness import Awareness
from ambient_awareness.actors.sources.watching import batch
from ambient_awareness.actors.storage import writer
from tests.coding.conftest import Agent

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs inotify")


@pytest.mark.slow
@pytest.mark.parametrize("by_rename", [False, True])
def test_an_announced_edit_waits_for_no_quiet(git, tmp_path, monkeypatch, until, by_rename):
    config = {"sources": ["git", "files"], "tick_seconds": 3600}
    with Awareness(git.path, config=config, store=tmp_path / "store") as aware:
        agent, edited = Agent(aware, git.path), git.path / "a.txt"
        agent.prompt()
        for module, wait in ((batch, "QUIET_S"), (batch, "LONGEST_S"), (writer, "_GATHER")):
            monkeypatch.setattr(module, wait, 600)
        aware.flush()
        known = aware.state.news_number

        def edit():
            (draft := git.path / "a.txt.tmp" if by_rename else edited).write_text("by the agent")
            draft.replace(edited)
            until(lambda: aware.state.news_number > known)
            if by_rename:  # Else the first news may be of the emptied file.
                until(lambda: not aware.engine.storage.lacks_news_of(aware.state))

        assert agent.use(edit, edits=["a.txt"]) == ""
        assert agent.prompt() == ""
