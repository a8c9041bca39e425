import pytest

from ambient_awareness.events.workspace import Packages, ProjectStatus, Runtime
from ambient_awareness.renderers.project import run_line


@pytest.mark.parametrize(
    ("install", "is_named"),
    [("pip install .", False), (".venv/bin/pip install .", False), ("make deps", True)],
)
def test_a_manager_is_named_alone_only_when_no_command_has_it(install, is_named):
    python = Runtime(name="python", packages=Packages(install=install))
    status = ProjectStatus(workspace="/api", runtimes=[python], managers=["pip"])
    assert ("pip" in run_line(status).items) is is_named
