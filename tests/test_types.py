"""What an editor and a type checker make of the package, and that its types are true."""

import ast
import inspect
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import get_type_hints

import jedi
import pytest
from pydantic import TypeAdapter

import ambient_awareness
from ambient_awareness import BriefingData, Section, Status, connect, events
from ambient_awareness.client import ClientStatus
from ambient_awareness.conversation import briefing_data
from ambient_awareness.events import git as git_events
from ambient_awareness.renderers.profiles import PROFILES
from ambient_awareness.scenarios import replay
from tests.formats.host import EXTENSIONS
from tests.test_client import TOKEN, serving

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "tests" / "fixtures"
IMPORTS = "from ambient_awareness import Awareness, connect, events\naware = Awareness()\n"


@pytest.fixture(scope="module")
def editor(tmp_path_factory):
    """Opens a host's file in Jedi."""
    environment, project = jedi.InterpreterEnvironment(), jedi.Project(ROOT)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jedi.settings, "cache_directory", str(tmp_path_factory.mktemp("jedi")))
        yield lambda code: jedi.Script(IMPORTS + code, environment=environment, project=project)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("Awareness().", "turn"),
        ("with Awareness() as started: started.", "emit"),
        ("with aware.turn('') as turn: turn.", "context"),
        ("with aware.inject([]) as turn: turn.", "reply"),
        ("aware.briefing().", "text"),
        ("aware.briefing().data['", "'alerts'"),
        ("aware.status()['", "'sources'"),
        ("aware.state.", "goals"),
        ("events.", "Goal"),
        ("with connect('') as client: client.", "close"),
    ],
)
def test_jedi_completes(editor, code, name):
    assert name in [each.name for each in editor(code).complete()]


@pytest.mark.slow
def test_jedi_and_python_find_the_same_under_each_lazy_name(editor):
    for name in ambient_awareness.__all__:
        (found,) = editor(f"from ambient_awareness import {name}").goto(follow_imports=True)
        assert found.module_name == inspect.getmodule(getattr(ambient_awareness, name)).__name__


def test_importing_the_package_imports_nothing_else(python):
    code = "import sys; was = {*sys.modules}; import ambient_awareness; print({*sys.modules} - was)"
    assert python(code).stdout == "{'ambient_awareness'}\n"


@pytest.mark.slow
@pytest.mark.timeout(300)  # With no cache, mypy reads all that the package imports.
def test_mypy_refuses_exactly_the_wrong_lines_of_a_host(tmp_path):
    code = (FIXTURES / "typed_host.txt").read_text("utf-8")
    (tmp_path / "host.py").write_text(code, "utf-8")
    command = [sys.executable, "-m", "mypy", tmp_path / "host.py"]
    env = os.environ | {"NO_COLOR": "1"}
    done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, encoding="utf-8")
    refused = {int(each) for each in re.findall(r"host\.py:(\d+): error", done.stdout)}
    wrong = {n for n, line in enumerate(code.split("\n"), 1) if line.endswith("# refused")}
    assert refused == wrong, done.stdout + done.stderr


def test_type_checkers_are_shown_the_real_arguments_of_a_section():
    real = inspect.signature(Section).parameters.values()
    nodes = ast.walk(ast.parse(inspect.getsource(Section)))
    overloads = [n.args for n in nodes if getattr(n, "name", "") == "__init__" and n.decorator_list]
    assert len(overloads) == 2
    for shown in overloads:
        assert [each.arg for each in (*shown.args[1:], *shown.kwonlyargs)] == [e.name for e in real]
        defaults = [ast.literal_eval(each) for each in (*shown.defaults, *shown.kw_defaults)]
        assert defaults == [each.default for each in real if each.default is not each.empty]


def check(kind, value):
    assert type(value) is dict
    assert TypeAdapter(kind).validate_python(value, strict=True, extra="forbid") == value


def test_a_status_is_of_its_type(make, tmp_path):
    aware = make(store=tmp_path / "store", record=tmp_path / "day.jsonl")
    aware.source("works")(lambda: None)
    aware.source("fails")(lambda: 1 / 0)
    check(Status, make().status())
    status = aware.start(20).status()
    assert status["faults"] and status["store"] and status["recording"]
    check(Status, status)


def test_a_clients_status_and_data_are_of_their_types_with_and_without_the_server(make):
    with serving(make(clock=None).start()) as url:
        client = connect(url, TOKEN, timeout=20)
        served = client.status()
    with client:
        assert served.keys() == ClientStatus.__annotations__.keys()
        check(ClientStatus, served)
        check(ClientStatus, client.status())
        check(BriefingData, client.briefing().data)
    assert get_type_hints(Status).items() <= get_type_hints(ClientStatus).items()


def test_the_data_of_a_recording_with_every_section_is_of_its_type():
    played = replay(FIXTURES / "format-1-full" / "recording.jsonl", extensions=EXTENSIONS)
    assert played.briefing("dana").data["alerts"]
    for profile in PROFILES:
        check(BriefingData, played.briefing("dana", profile).data)


def test_the_data_of_workspaces_is_of_its_type(make, git, tmp_path):
    git("worktree", "add", "../other")
    git("switch", "-c", "topic")
    (git.path / "a.txt").write_text("two\n")
    git("stash")
    git("bisect", "start")
    git("mv", "a.txt", "b.txt")
    (tmp_path / "plain").mkdir()
    aware = make([git.path, tmp_path / "plain"], config={"sources": ["git", "files"]})
    aware.emit(events.Problem(key="disk", text="the disk is full"))
    check(BriefingData, aware.briefing().data)
    data = aware.start(20).briefing().data
    busy, plain = (each["git"] for each in data["workspaces"])
    assert plain is None and busy.keys() == briefing_data.GitData.__annotations__.keys()
    assert all(busy[key] for key in ("base", "renamed", "operations", "stashes", "worktrees"))
    check(BriefingData, data)


@pytest.mark.parametrize("name", ["Operation", "Stash", "Worktree"])
def test_a_record_that_is_given_whole_has_the_types_of_its_fields(name):
    fields = getattr(git_events, name).__dataclass_fields__
    hints = get_type_hints(getattr(git_events, name))
    assert get_type_hints(getattr(briefing_data, f"{name}Data")) == {f: hints[f] for f in fields}
