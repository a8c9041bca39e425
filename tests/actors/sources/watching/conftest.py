import sys
from types import SimpleNamespace

import pytest

from ambient_awareness.actors.sources.watching import session
from ambient_awareness.actors.sources.watching.inotify import Inotify
from ambient_awareness.actors.sources.watching.watchfiles import Watchfiles
from tests.actors.sources.real_git import Folder, isolate


@pytest.fixture(params=["inotify", "watchfiles"])
def back_end(request, monkeypatch):
    """Each test with a folder runs through both."""
    kind, opened = {"inotify": Inotify, "watchfiles": Watchfiles}[request.param], []
    open_usual = session.open_notifier

    def open_notifier():
        opened.append(open_usual())
        assert type(opened[-1]) is kind
        return opened[-1]

    monkeypatch.setattr(session, "open_notifier", open_notifier)
    if kind is Watchfiles:
        monkeypatch.setattr(session, "WATCHFILES_PLATFORMS", (sys.platform,))
    note = kind.gap and f"polling: {kind.gap}"
    return SimpleNamespace(name=request.param, kind=kind, opened=opened, note=note)


@pytest.fixture
def folder(tmp_path, monkeypatch, back_end):
    isolate(tmp_path / "home", monkeypatch)
    return Folder(tmp_path.resolve() / "work")


@pytest.fixture
def repo(folder):
    return folder.init()
