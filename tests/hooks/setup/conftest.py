import subprocess
import sys

import pytest

from tests.launcher import write_launcher
from tests.programs import windows_variables


class Home:
    """A scratch home folder, and `ambient` as its user runs it in a project."""

    def __init__(self, top, project):
        self.path, self.project = top / "home", project
        self.path.mkdir()
        self.program = write_launcher(top / "it's a bin")
        self.environ = {"HOME": str(self.path), "PATH": "", "XDG_STATE_HOME": str(top / "state")}
        self.environ |= windows_variables(self.path)

    def run(self, *words, code=0, **options):
        command = [sys.executable, self.program, *words]
        options |= {"cwd": self.project, "env": self.environ, "capture_output": True, "text": True}
        done = subprocess.run(command, timeout=60, **options)
        assert done.returncode == code, done.stderr
        return done.stdout + done.stderr

    def write(self, name, text):
        (path := self.path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def tree(self, top=None):
        top = top or self.path
        return {
            path.relative_to(top).as_posix(): path.is_file() and path.read_bytes()
            for path in top.rglob("*")
        }


@pytest.fixture
def home(tmp_path, git):
    return Home(tmp_path, git.path)
