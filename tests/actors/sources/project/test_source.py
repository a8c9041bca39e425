"""The source keeps the line current, and reads again only when it must."""

import pytest

from ambient_awareness import Awareness
from ambient_awareness.actors.sources.project import ProjectSource
from tests.actors.sources.polling import poll


@pytest.fixture(autouse=True)
def _environment(project, monkeypatch):
    for name, value in project.environ.items():
        monkeypatch.setenv(name, value)


def test_it_reports_only_changes_and_everything_after_a_drop(project):
    project.write({"requirements.txt": "flask"})
    project.venv()
    source = ProjectSource("project", 30, project.path)
    host, first = poll(source)
    project.write({"requirements.txt": "flask  # the same"})
    assert poll(source) == []
    assert poll(source, "periodic", must_resend=True) == [host, first]
    (next(project.path.glob(".venv/lib/*/site-packages")) / "flask-3.dist-info").mkdir()
    (second,) = poll(source, "periodic")
    assert (first.runtimes[0].packages.lacks, second.runtimes[0].packages.lacks) == (("flask",), ())
    (project.bin / "curl").unlink()
    assert poll(source, "periodic")[0].absent_tools == ("curl",)


def test_ordinary_work_is_no_reason_to_read_again(project, until):
    project.write({"Makefile": "test:\n", "web/index.html": ""})
    disk = until(lambda: not (reading := project.read()).disk.changed() and reading.disk)
    project.write({"notes.txt": "", "web/page.html": ""})
    assert not disk.changed()
    project.write({"web/package.json": {}})
    assert disk.changed()


def test_an_edit_shows_before_the_next_tick(project, until, line):
    project.write({"Makefile": "test:\n"})
    with Awareness(project.path, config={"sources": ["project"], "tick_seconds": 3600}) as aware:
        until(lambda: line(aware.briefing(), "Run") == "make test")
        project.write({"Makefile": "test lint:\n"})
        until(lambda: line(aware.briefing(), "Run") == "make test, make lint")
        assert line(aware.briefing(profile="customer"), "Run") is None


def test_a_folder_that_is_no_project_has_a_line_only_for_a_coding_agent(project, until, line):
    (project.bin / "ps").unlink()
    with Awareness(project.path, config={"sources": ["project"]}) as aware:
        until(lambda: line(aware.briefing(profile="coding"), "Run") == "not on PATH: ps")
        assert line(aware.briefing(), "Run") is None


def test_after_a_restart_the_line_is_current_or_gone(project, until, line):
    def start(*sources):
        return Awareness(project.path, store=project.base / "store", config={"sources": sources})

    project.write({"Makefile": "test:\n"})
    with start("project") as aware:
        until(lambda: line(aware.briefing(), "Run") == "make test")
    project.write({"Makefile": "lint:\n"})
    with start("project") as aware:
        until(lambda: line(aware.briefing(), "Run") == "make lint")
    with start() as aware:
        assert line(aware.briefing(), "Run") is None
