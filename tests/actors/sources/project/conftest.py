import json
import os
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

from ambient_awareness.actors.sources.project.reader import COMMON_TOOLS, read_project
from ambient_awareness.renderers.project import run_line


class Project:
    """A folder, and an environment whose PATH has only `bin`, where every tool is a trap."""

    def __init__(self, base):
        self.base, self.path, self.bin = base, base / "shop", base / "bin"
        self.sprung = base / "sprung"
        self.path.mkdir()
        self.environ = {"HOME": str(base / "home"), "PATH": str(self.bin)}
        self.traps(*(self.bin / name for name in (*COMMON_TOOLS, "pip")))

    def write(self, files):
        for name, content in files.items():
            (path := self.path / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content if isinstance(content, str) else json.dumps(content))

    def traps(self, *paths):
        for path in paths:
            self.write({path: f"#!/bin/sh\necho $0 >> {self.sprung}\n"})
            (self.path / path).chmod(0o755)

    def link(self, program, name=None):
        (self.bin / (name or Path(program).name)).symlink_to(os.path.realpath(program))

    def first_on_path(self, folder):
        self.environ["PATH"] = f"{self.path / folder}:{self.environ['PATH']}"

    def venv(self, name=".venv", *packages, **options):
        """A real one, with a `NAME==VERSION` installed by uv for each of `packages`."""
        venv.create(self.path / name, symlinks=True, **options)
        if packages:
            self.wheels(*packages)
            self.uv("pip", "install", "-p", self.path / name / "bin/python", *packages)

    def wheels(self, *packages):
        (folder := self.base / "wheels").mkdir(exist_ok=True)
        for package in packages:
            name, version = package.replace("-", "_").split("==")
            info = f"{name}-{version}.dist-info"
            files = {
                f"{name.lower().removeprefix('py')}/__init__.py": "",
                f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
                f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            }
            files[f"{info}/RECORD"] = "".join(f"{n},,\n" for n in (*files, f"{info}/RECORD"))
            with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
                for each, text in files.items():
                    wheel.writestr(each, text)

    def run(self, *command, check=True):
        """A real tool, offline."""
        settings = {
            "HOME": self.environ["HOME"],
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "UV_OFFLINE": "1",
            "UV_NO_INDEX": "1",
            "UV_FIND_LINKS": str(self.base / "wheels"),
            "npm_config_offline": "true",
            "npm_config_audit": "false",
            "npm_config_update_notifier": "false",
        }
        done = subprocess.run(command, cwd=self.path, env=settings, text=True, capture_output=True)
        assert not (check and done.returncode), done.stderr
        return done

    def uv(self, *arguments, check=True):
        return self.run(sys.executable, "-m", "uv", *arguments, check=check)

    def read(self):
        return read_project(self.path, self.environ)

    @property
    def line(self):
        return run_line(self.read().status).text.removeprefix("Run: ")

    @property
    def packages(self):
        return self.read().status.runtimes[0].packages

    @property
    def commands(self):
        return [each.text for each in self.read().status.commands]


@pytest.fixture
def project(tmp_path):
    made = Project(tmp_path.resolve())
    yield made
    assert not made.sprung.exists(), f"these were run: {made.sprung.read_text()}"
