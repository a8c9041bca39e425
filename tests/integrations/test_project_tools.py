"""The tools that give what a project's lines cut short, on real projects."""

import subprocess
import sys

import pytest

from ambient_awareness import Awareness
from ambient_awareness.service.tools import TOOL_SECTIONS, Caller, tools_for


@pytest.fixture
def tools(git):
    def tools(profile="coding", sections=None):
        with Awareness(git.path) as aware:
            aware.tick()
        found = tools_for(aware, lambda: Caller("ann", profile, sections))
        return {each.__name__: each for each in found}

    return tools


def write(git, *names, text=""):
    for name in names:
        (git.path / name).parent.mkdir(parents=True, exist_ok=True)
        (git.path / name).write_text(text)


def test_a_folder_is_listed_whole_in_pages(git, tools):
    write(git, "src/deep/er/x", *(f"src/f{number:03}" for number in range(250)))
    list_folder = tools()["list_folder"]
    assert list_folder().splitlines() == ["- src/ (251 files)", "- a.txt"]
    first, rest = list_folder("./src/").splitlines(), list_folder(str(git.path / "src"), 200)
    assert (first[0], first[-1]) == ("- deep/ (1 file)", "51 more: call again with skip=200.")
    assert [*first[1:-1], *rest.splitlines()] == [f"- f{number:03}" for number in range(250)]
    for path in ("sr", "..", "/etc", "a.txt"):
        assert list_folder(path).startswith("No such folder")


def test_a_folder_of_ignored_files_is_not_said_to_have_none(git, tools):
    write(git, "cache/.gitignore", "cache/data", text="*")
    assert "- cache/ (no files, or only ignored ones)" in tools()["list_folder"]()


def test_every_uncommitted_file_is_named(git, tools):
    write(git, *(f"new{number}" for number in range(40)))
    (git.path / "a.txt").unlink()
    rows = tools()["uncommitted_files"]().splitlines()
    named = {row.rpartition(": ")[2] for row in rows}
    assert named == {row[3:] for row in git("status", "--porcelain").splitlines()}
    assert "- deleted: a.txt" in rows


@pytest.mark.slow
def test_every_failing_test_is_named(git, tools):
    assert tools()["failing_tests"]() == "No run is on record."
    write(git, "test_a.py", text="".join(f"def test_{n}(): assert 0\n" for n in range(12)))
    subprocess.run([sys.executable, "-m", "pytest"], cwd=git.path, capture_output=True, check=False)
    summary, *rows = tools()["failing_tests"]().splitlines()
    assert summary.startswith("Tests: 12 failed")
    assert set(rows) == {f"- test_a.py::test_{number}" for number in range(12)}


def test_a_program_is_looked_up_and_a_bad_name_is_explained(tools):
    is_installed = tools()["is_installed"]
    assert "git is on PATH" in is_installed("git")
    assert "not on PATH" in is_installed("no-such-program")
    assert "name of one tool" in is_installed("../x; y")


@pytest.mark.slow
def test_a_tool_gives_nothing_of_a_section_that_is_hidden(tools):
    for reader in ({"profile": "customer"}, {"sections": ("notes",)}):
        found = tools(**reader)
        for name in TOOL_SECTIONS.keys() - {"recall", "commits_touching"}:
            assert found[name]() == "That is not available in this conversation."
