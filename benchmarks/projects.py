"""Generated projects in the middle of a piece of work, and what real commands say of them."""

import json
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.measuring import git

_MODULES = """cart pay tax orders users stock prices search config errors models views forms emails
reports auth cache tasks billing shipping coupons reviews returns invoices""".split()  # noqa: SIM905
_PYPROJECT = """[project]
name = "shop"
version = "1.0"
requires-python = ">=3.11"
dependencies = ["flask>=3", "requests"]

[dependency-groups]
dev = ["pytest"]
"""
_TOOLS = ("git", "make", "gcc", "jq", "rg", "ps", "node", "npm")
ABSENT_TOOLS = ("curl", "file")


@dataclass(frozen=True)
class Project:
    """`packages` are one that is missing, one that is installed, and one that is undeclared."""

    name: str
    path: Path
    source: str
    commands: tuple[str, str]
    packages: tuple[str, str, str]
    install: str
    python: Path | None = None

    def git(self, *words: str) -> list[str]:
        done = subprocess.run(["git", *words], cwd=self.path, capture_output=True, check=True)
        return done.stdout.decode().splitlines()


def programs(folder: Path) -> str:
    """A PATH with this machine's Python and some of its tools, but none of `ABSENT_TOOLS`."""
    folder.mkdir()
    found = {name: shutil.which(name) for name in _TOOLS}
    for name, path in (found | dict.fromkeys(("python", "python3"), sys._base_executable)).items():
        if path:
            (folder / name).symlink_to(path)
    return str(folder)


def python_project(path: Path, modules: int, subpackages: int) -> Project:
    names = _MODULES[:modules]
    files = {
        "pyproject.toml": _PYPROJECT,
        "Makefile": "test:\n\tpytest\nlint:\n\truff check\n",
        "README.md": "",
        ".gitignore": ".venv\n__pycache__\n",
        "src/shop/__init__.py": "",
        **{f"src/shop/{name}.py": "" for name in names},
        **{f"src/shop/{p}/{n}.py": "" for p in ("api", "db", "cli")[:subpackages] for n in names},
        **{f"tests/test_{name}.py": "def test_it(): pass\n" for name in names[: modules * 2 // 3]},
        **{f"docs/{name}.md": "" for name in names[: modules // 2]},
    }
    files["tests/test_tax.py"] = "def test_gross(): assert False\n"
    _start(path, files, "src/shop", "tests/test_{}.py", ".py")
    subprocess.run([sys.executable, "-m", "venv", path / ".venv"], check=True)
    (site,) = path.glob(".venv/lib/*/site-packages")
    for name in ("requests", "pytest", "shop"):
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n"
        _write(site, {f"{name}-1.0.dist-info/METADATA": metadata})
    subprocess.run([sys.executable, "-m", "pytest"], cwd=path, capture_output=True, check=False)
    return Project(
        f"Python, {len(files)} files",
        path,
        "src/shop",
        ("make test", "make lint"),
        ("flask", "requests", "numpy"),
        "pip install",
        path / ".venv/bin/python",
    )


def node_project(path: Path, modules: int) -> Project:
    names = _MODULES[:modules]
    manifest = {
        "scripts": {"test": "vitest", "lint": "eslint .", "dev": "vite"},
        "dependencies": {"express": "^5.0.0", "zod": "^4.0.0"},
    }
    files = {
        "package.json": json.dumps(manifest),
        "tsconfig.json": "{}",
        "README.md": "",
        ".gitignore": "node_modules\n",
        **{f"src/{name}.ts": "" for name in names},
        **{f"src/components/{name}.tsx": "" for name in names},
        **{f"tests/{name}.test.ts": "" for name in names[: modules * 2 // 3]},
    }
    _start(path, files, "src", "tests/{}.test.ts", ".ts")
    _write(path, {"node_modules/zod/package.json": '{"name": "zod", "version": "4.0.0"}'})
    commands, packages = ("npm test", "npm run lint"), ("express", "zod", "lodash")
    return Project(f"Node, {len(files)} files", path, "src", commands, packages, "npm install")


def _start(path: Path, files: dict[str, str], source: str, test: str, ending: str) -> None:
    """A branch of two commits, with a stash, a staged file, an edited one and a new one."""
    _write(path, files)
    git(path, "init", "-b", "main")
    for subject, name in [
        ("Start the shop", None),
        ("Retry failed payments", f"{source}/pay{ending}"),
        ("Test the retry", test.format("pay")),
    ]:
        _write(path, {name: "\n\n"} if name else {})
        git(path, "add", ".")
        git(path, "commit", "-m", subject)
        if name is None:
            git(path, "switch", "-c", "fix-retry")
    _write(path, {"README.md": "Later\n"})
    git(path, "stash")
    _write(path, {f"{source}/cart{ending}": "\n"})
    git(path, "add", ".")
    _write(path, {f"{source}/tax{ending}": "\n", "notes.txt": "\n"})


def _write(path: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_text(text)
