import pytest

from ambient_awareness.actors.sources.git import repository
from tests.actors.sources.git.untouched import Untouched
from tests.actors.sources.real_git import Folder, isolate


@pytest.fixture(autouse=True)
def untouched(tmp_path, monkeypatch):
    guard = Untouched(tmp_path, monkeypatch)
    yield guard
    guard.check()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    isolate(tmp_path / "home", monkeypatch)
    return Folder(tmp_path / "work")


@pytest.fixture
def repo(folder):
    return folder.init()


@pytest.fixture
def no_git(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))


@pytest.fixture(params=["no git", "through git"])
def each_reader(request, monkeypatch):
    if request.param == "no git":
        request.getfixturevalue("no_git")
    else:
        monkeypatch.setattr(repository, "LARGE_INDEX_BYTES", -1)
