"""A scratch HOME with an otherwise empty environment, and the `ambient` that is measured.

BENCHMARK_AMBIENT  another checkout, or the `ambient` program of an installed copy
BENCHMARK_SHOW     1 prints what the models were told
"""

import os
import re
import subprocess
import sys
import sysconfig
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

CHECKOUT = Path(__file__).parents[2]
_GIT = "[user]\nname = Dev\nemail = dev@example.invalid\n[init]\ndefaultBranch = main\n"


@dataclass(frozen=True)
class Desk:
    home: Path
    ambient: Path

    @property
    def env(self) -> dict[str, str]:
        path = f"{self.home}/bin:{Path(sys.executable).parent}:{os.environ['PATH']}"
        return {"HOME": str(self.home), "PATH": path}

    def shell(self, command: str, folder: str = ".") -> str:
        """As a person's terminal would run it, with no hook."""
        done = subprocess.run(
            ["bash", "-ec", command], cwd=self.home / folder, env=self.env, capture_output=True
        )
        if done.returncode:
            raise RuntimeError(f"{command}: {done.stdout.decode()}{done.stderr.decode()}")
        return done.stdout.decode()

    def processes(self) -> list[psutil.Process]:
        """Daemons and background jobs leave their parents, but keep this HOME."""
        every = psutil.process_iter(["environ"])
        return [p for p in every if (p.info["environ"] or {}).get("HOME") == str(self.home)]


@contextmanager
def new_desk(home: Path, ambient: Path) -> Iterator[Desk]:
    (home / "bin").mkdir(parents=True)
    (home / "bin/ambient").symlink_to(ambient)
    (home / ".gitconfig").write_text(_GIT)
    desk = Desk(home.resolve(), ambient)
    try:
        yield desk
    finally:
        while left := desk.processes():
            for process in left:
                with suppress(psutil.Error):
                    process.kill()
            time.sleep(0.05)


def find_ambient(scratch: Path) -> Path:
    """A checkout gets an environment of its own, which borrows the packages of this one."""
    named = Path(os.environ.get("BENCHMARK_AMBIENT") or CHECKOUT).resolve()
    if named.is_file():
        return named
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", scratch / "venv"], check=True)
    (site,) = scratch.glob("venv/lib/*/site-packages")
    (site / "measured.pth").write_text(f"{named}\n{sysconfig.get_path('purelib')}\n")
    program = scratch / "venv/bin/ambient"
    program.write_text(
        f"#!{program.with_name('python')}\nfrom ambient_awareness.cli import main\nmain()\n"
    )
    program.chmod(0o755)
    return program


def steps_of(script: str) -> list[str]:
    """A step to a line. A line that begins with `| ` continues the one above, as in a heredoc."""
    return [each.replace("\n| ", "\n") for each in re.split(r"\n(?!\| )", script.strip())]


def show(title: str, *texts: str) -> None:
    if os.environ.get("BENCHMARK_SHOW"):
        lines = (f"    {line}" for text in texts for line in text.splitlines())
        print(title, *lines, sep="\n", file=sys.stderr, flush=True)
