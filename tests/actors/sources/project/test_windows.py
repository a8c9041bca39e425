"""The `Run:` line, on folders that are laid out as Windows has them."""

import os

import pytest

from ambient_awareness.actors.sources.project.disk import Disk
from ambient_awareness.actors.sources.project.lookup import look_up

STORE = "../home/AppData/Local/Microsoft/WindowsApps"


@pytest.fixture
def windows(project, monkeypatch):
    monkeypatch.setattr(Disk, "is_windows", True)
    project.traps(*(project.bin / name for name in ("git.exe", "curl.exe", "rg.cmd")))
    project.traps("../Python312/python.exe", f"{STORE}/python.exe", f"{STORE}/python3.exe")
    project.write(
        {
            "../Python312/python.exe": "MZ",
            "../Python312/Lib/os.py": "",
            "../Python312/Lib/site-packages/pip-25.0.dist-info/METADATA": "",
            "../Python312/include/patchlevel.h": '#define PY_VERSION    "3.12.4"\n',
            "requirements.txt": "flask\n",
        }
    )
    project.environ["PATHEXT"] = ".COM;.EXE;.BAT;.CMD;"
    return project


def on_path(project, *folders):
    found = (os.path.normpath(project.path / each) for each in (*folders, project.bin))
    project.environ["PATH"] = os.pathsep.join(found)


def test_only_what_windows_would_have_and_can_run_is_missed(windows):
    on_path(windows, "../Python312", STORE)
    status = windows.read().status
    assert status.absent_tools == ("pip", "jq")  # `jq` is there, but with no ending.
    assert (status.runtimes[0].version, windows.packages.lacks) == ("3.12.4", ("flask",))
    assert look_up(windows.path, windows.environ, "git.exe").startswith("git.exe is on PATH")


def test_the_python_that_only_opens_the_store_is_none(windows):
    on_path(windows, STORE, "../Python312")
    assert windows.read().status.runtimes[0].fault == "not on PATH"
    windows.traps(windows.bin / "py.exe")
    assert windows.read().status.runtimes[0].name == "py"
    assert "python" in windows.read().status.absent_tools
    windows.traps(f"{STORE}/PythonSoftwareFoundation.Python.3.12_qbz5n2kfra8p0/python.exe")
    assert windows.read().status.runtimes[0].name == "python"


def test_an_environment_has_its_programs_in_scripts(windows):
    windows.traps(".venv/Scripts/python.exe", ".venv/Scripts/pytest.exe")
    windows.write(
        {
            ".venv/pyvenv.cfg": f"home = {windows.base / 'Python312'}\nversion = 3.12.4\n",
            ".venv/Lib/site-packages/pytest-8.0.dist-info/METADATA": "",
            "pytest.ini": "",
        }
    )
    assert windows.commands == [".venv/Scripts/pytest"]
    assert windows.packages.lacks == ("flask",)
    assert look_up(windows.path, windows.environ, "pytest") == (
        "pytest is not on PATH, but there is .venv/Scripts/pytest. "
        "Python 3.12.4 in .venv (not active) has pytest 8.0."
    )
