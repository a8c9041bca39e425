"""A config file is read as git reads it."""

import pytest

from ambient_awareness.actors.sources.worktree.config import load_config
from ambient_awareness.actors.sources.worktree.errors import NeedsGit


@pytest.mark.parametrize(
    "text",
    [
        "[include]\npath=more\n[core]\nx=2\n[include]\npath=more\n",
        '[include "z"]\npath=more\n',
        "[branch.Main]\nremote=o\n",
        "[core]\nx=a\\\n  b\n",
        "[core]\nx=a # in C:\\\ny=1\n",
        "[core]\nx=a\\",
        '[a][b  "c\\"]"]x=1\nbare\n',
        '\ufeff[Core]\r\nX = " a;b" c  d \r\ny=\r\n',
    ],
)
def test_the_settings_are_those_that_git_lists(folder, text):
    folder.write("../home/more", text="[core]\nx=included\n")
    folder.write("../home/.gitconfig", text=text)
    rows = (row.partition("\n") for row in folder.git("config", "-z", "--list").split("\0")[:-1])
    listed = [(key.encode(), (value if has else "true").encode()) for key, has, value in rows]
    assert load_config(None).settings == listed


@pytest.mark.parametrize("text", ["[a]\nx=C:\\q", '[a]\nx="b\n', "[a", "[include]path=.gitconfig"])
def test_what_git_refuses_is_not_guessed_at(folder, text):
    folder.write("../home/.gitconfig", text=text)
    with pytest.raises(AssertionError, match="fatal"):
        folder.git("config", "--list")
    with pytest.raises(NeedsGit, match="gitconfig"):
        load_config(None)
