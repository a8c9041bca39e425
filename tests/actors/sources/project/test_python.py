"""Python projects, against real virtual environments and uv."""

import os
import platform
import shlex
import sys
from base64 import urlsafe_b64encode
from hashlib import sha256

import pytest

from ambient_awareness.actors.sources.project.lookup import look_up

VERSION = platform.python_version()
MINOR = VERSION.rpartition(".")[0]
SITE = f".venv/lib/python{MINOR}/site-packages"


def pyproject(*dependencies, rest="", name="shop"):
    head = f'[project]\nname = "{name}"\nversion = "1"\nrequires-python = ">=3.9"\n'
    return f"{head}dependencies = {list(dependencies)!r}\n{rest}"


def installation(project, prefix, version):
    """The files of a Python of any version, whose program cannot run."""
    name = f"python{version.rpartition('.')[0]}"
    project.write(
        {
            prefix / "bin/python": "\x7fELF",
            prefix / f"lib/{name}/os.py": "",
            prefix / f"include/{name}/patchlevel.h": f'#define PY_VERSION  "{version}"\n',
        }
    )
    (prefix / "bin/python").chmod(0o755)


def test_a_venv_that_is_not_active_and_lacks_a_package(project):
    project.write({"requirements.txt": "Flask>=3\nPyYAML\n", "pytest.ini": ""})
    project.venv(".venv", "PyYAML==6.0", "pytest==8.0")
    project.traps(project.bin / "uv")
    assert project.line == (
        f"python {VERSION} in .venv, not active, has pytest, no pip, lacks flask; "
        "install: uv pip install -r requirements.txt | .venv/bin/pytest"
    )
    project.wheels("flask==3.1")
    project.run(*shlex.split(project.packages.install))
    project.first_on_path(".venv/bin")
    assert project.line == (
        f"pytest | python {VERSION} in .venv, has pytest, no pip, deps installed"
    )


def test_virtual_env_alone_does_not_make_it_active(project):
    project.venv()
    project.venv("../other")
    project.first_on_path("../other/bin")
    project.environ["VIRTUAL_ENV"] = str(project.path / ".venv")
    assert "in .venv, not active" in project.line


@pytest.mark.slow
def test_what_is_said_agrees_with_uv_as_the_project_moves_on(project):
    def agrees():
        in_step = project.uv("sync", "--all-packages", "--check", check=False).returncode == 0
        assert in_step == ("deps installed" in project.line), project.line
        return in_step

    rest = '[dependency-groups]\ndev = ["pytest"]\ndocs = ["sphinx"]\n'
    rest += '[tool.uv.workspace]\nmembers = ["libs/*"]\n'
    project.write({"pyproject.toml": pyproject("flask>=2", "wmi; os_name == 'nt'", rest=rest)})
    project.wheels("flask==2.0", "pytest==8.0", "sphinx==7.0", "wmi==1.0", "rich==13.0")
    project.uv("sync")
    assert agrees()
    os.utime(project.path / "uv.lock", (2e9, 2e9))  # As a checkout does
    assert agrees()

    project.wheels("flask==3.0")
    project.uv("lock", "--upgrade")
    assert "uv.lock newer than install; install: uv sync" in project.line
    assert not agrees()
    project.run(*shlex.split(project.packages.install))
    assert agrees()

    project.write({"libs/pay/pyproject.toml": pyproject("rich", name="pay")})
    assert project.packages.lacks == ("rich",)
    project.run(*shlex.split(project.packages.install))
    assert agrees()


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": pyproject("Here>=1", "gone[x]", "old; python_version < '3'")},
        {
            "pyproject.toml": pyproject(
                "here",
                rest='[project.optional-dependencies]\ndev = ["shop[a]"]\na = ["gone"]\nb = ["no"]',
            )
        },
        {
            "pyproject.toml": '[dependency-groups]\ntest = ["here", {include-group = "a"}]\n'
            'a = ["gone", {include-group = "test"}]\ndocs = ["no"]'
        },
        {
            "pyproject.toml": '[tool.poetry.dependencies]\npython = "^3.9"\nhere = "^1.2"\n'
            'no = {version = "*", optional = true}\nold = {version = "*", python = "<3.8"}\n'
            'win = [{version = "1", platform = "win32"}]\n'
            '[tool.poetry.group.lint.dependencies]\ngone = "~2"'
        },
        {"pyproject.toml": pyproject("here", rest='[tool.pdm.dev-dependencies]\nx = ["gone"]')},
        {"pyproject.toml": '[tool.hatch.envs.default]\ndependencies = ["here", "gone"]'},
        {"setup.cfg": "[options]\ninstall_requires =\n  here # why\n  gone>=2\n"},
        {"setup.py": "import re\nre.compile('\\d')\nsetup(install_requires=['here', 'gone'])"},
        {
            "Pipfile": '[packages]\nhere = "*"\nw = {os_name = "== \'nt\'"}\n'
            '[dev-packages]\ngone = "*"'
        },
        {
            "requirements.txt": "--no-index\n-r deps/a.txt\n-c c.txt\n"
            "here==1.5 \\\n --hash=sha256:0\n",
            "deps/a.txt": "-r ../requirements.txt\n-e git+https://example.invalid/x#egg=gone\n",
            "c.txt": "no==1",
        },
    ],
    ids=lambda files: next(iter(files)),
)
@pytest.mark.filterwarnings("error")
def test_each_kind_of_manifest(project, files):
    project.write(files)
    project.venv()
    project.write({f"{SITE}/here-1.5.dist-info/METADATA": ""})
    packages = project.packages
    assert (packages.lacks, packages.declared, packages.mismatched) == (("gone",), 2, ())
    assert packages.whole


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
def test_requirements_as_windows_saves_them(project, encoding):
    project.venv()
    (project.path / "requirements.txt").write_bytes("flask\r\nrich\r\n".encode(encoding))
    assert project.packages.lacks == ("flask", "rich")


def test_a_version_outside_its_range(project):
    project.write({"requirements.txt": "flask>=3\nrich>=13"})
    project.venv(".venv", "flask==2.0", "rich==14.0rc1")
    assert "flask 2.0 (needs >=3); install:" in project.line
    assert project.packages.mismatched_count == 1


def test_a_pip_that_knows_no_groups_is_upgraded_first(project):
    project.write({"pyproject.toml": '[dependency-groups]\ntest = ["mock"]'})
    project.venv(".venv", "pip==25.0")
    project.first_on_path(".venv/bin")
    pip = "python -m pip install"
    assert project.packages.install == f"{pip} -U pip && {pip} --group test"


def test_a_package_under_src_must_itself_be_installed(project):
    project.write({"pyproject.toml": pyproject(rest="[build-system]"), "src/shop/__init__.py": ""})
    project.venv()
    assert project.run(".venv/bin/python", "-c", "import shop", check=False).returncode
    assert "lacks shop; install: .venv/bin/python -m pip install -e ." in project.line
    project.environ["PYTHONPATH"] = "src"
    assert "lacks" not in project.line


def test_a_test_runner_that_is_used_but_not_declared_is_lacking(project):
    project.write({"tests/conftest.py": "", "app.py": ""})
    project.venv()
    assert "lacks pytest; install: .venv/bin/python -m pip install pytest" in project.line


@pytest.mark.parametrize(
    "files",
    [
        {"setup.py": "open('../sprung', 'w')\nsetup(install_requires=read())"},
        {"pyproject.toml": '[project]\nname = "shop"\ndynamic = ["dependencies"]'},
        {"pyproject.toml": "[project"},
        {"requirements-dev.txt": "-r gone.txt"},
        {"requirements-dev.txt": "./vendor/thing"},
        {"requirements-dev.txt": "-r ../private", "../private": "hunter2"},
    ],
)
def test_what_cannot_be_known_is_neither_lacking_nor_installed(project, files):
    project.venv()
    project.write({"requirements.txt": "here", f"{SITE}/here.egg-link": ""})
    assert "deps installed" in project.line
    project.write(files)
    assert "deps installed" not in project.line
    assert "lacks" not in project.line


def test_packages_are_found_wherever_the_interpreter_finds_them(project):
    project.write({"requirements.txt": "a\nb\nc\nd"})
    project.venv(system_site_packages=True)
    user = f"../home/.local/lib/python{MINOR}/site-packages"
    project.write(
        {
            f"{SITE}/more.pth": str(project.path / "src"),
            "src/a.egg-info/PKG-INFO": "Name: a",
            f"{user}/b-1.dist-info/METADATA": "Name: b",
        }
    )
    code = "from importlib.metadata import distributions as found\n"
    code += "print(*(n for n in 'abcd' if not [*found(name=n)]))"
    lacking = project.run(".venv/bin/python", "-c", code).stdout.split()
    assert list(project.packages.lacks) == lacking == ["c", "d"]
    project.write({f"{SITE}/code.pth": "import sys; sys.path.append(somewhere())"})
    assert project.packages is None


def test_a_shim_is_followed_by_reading_and_markers_are_for_its_python(project):
    pyenv = project.base / "home/.pyenv"
    for version in ("3.8.2", "3.8.10", "3.12.1"):
        installation(project, pyenv / "versions" / version, version)
    project.traps(pyenv / "shims/python")
    project.first_on_path(pyenv / "shims")
    manifest = pyproject("tomli; python_version < '3.11'")
    project.write({pyenv / "version": "3.12.1\n", "pyproject.toml": manifest})
    assert project.line == "python 3.12.1, no pytest or pip"
    project.write({".python-version": "3.8\n"})
    assert project.line.startswith("python 3.8.10 (needs >=3.9), no pytest or pip, lacks tomli")
    project.environ["PYENV_VERSION"] = "3.7"
    assert project.line.startswith("python 3.7 not installed")


@pytest.mark.parametrize(
    ("root", "file", "text"),
    [(".asdf", ".tool-versions", "python 3.12.1"), ("mise", "mise.toml", '[tools]\npython="3.12"')],
)
def test_the_shims_of_asdf_and_mise(project, root, file, text):
    installation(project, project.base / root / "installs/python/3.12.1", "3.12.1")
    project.traps(project.base / root / "shims/python")
    project.first_on_path(project.base / root / "shims")
    project.write({"requirements.txt": "flask"})
    assert project.line == "pip | python"
    project.write({file: text})
    assert project.line.startswith("python 3.12.1, no pytest or pip, lacks flask")


def test_a_conda_environment_that_the_project_names(project):
    installation(project, prefix := project.base / "home/envs/shop", "3.12.1")
    project.write(
        {
            prefix / "conda-meta/history": "",
            "../home/.conda/environments.txt": f"{prefix}\n",
            "environment.yml": "name: shop\n",
        }
    )
    assert project.line.startswith("python 3.12.1 in ~/envs/shop, not active")


def test_the_environment_that_poetry_keeps_in_its_cache(project):
    digest = urlsafe_b64encode(sha256(bytes(project.path)).digest()).decode()[:8]
    project.venv(f"../home/.cache/pypoetry/virtualenvs/shop-{digest}-py{MINOR}")
    project.write({"pyproject.toml": '[tool.poetry]\nname = "shop"\ndependencies.flask = "*"'})
    assert f"virtualenvs/shop-{digest}" in project.line
    assert "lacks flask; install: poetry install | not on PATH: poetry" in project.line


def test_a_venv_whose_python_is_gone_is_broken(project):
    project.venv()
    (project.path / ".venv/bin/python").unlink()
    (project.path / ".venv/bin/python").symlink_to(project.base / "gone/bin/python3")
    assert project.line.startswith(f"python {VERSION} in .venv broken")


def test_python3_without_python(project):
    project.link(sys.executable, "python3")
    project.write({"app.py": ""})
    assert project.line.startswith(f"python3 {MINOR}")
    assert project.line.endswith("not on PATH: python")


def test_looking_up_tools_packages_and_import_names(project):
    project.venv(".venv", "PyYAML==6.0")
    project.traps(".venv/bin/black")

    def said(name):
        return look_up(project.path, project.environ, name)

    python = f"Python {VERSION} in .venv (not active) has"
    assert said("yaml") == f"yaml is not on PATH. {python} yaml, from pyyaml 6.0."
    assert said("PyYAML").endswith(f"{python} pyyaml 6.0.")
    assert said("json").endswith("json in its standard library.")
    assert said("curl") == f"curl is on PATH ({project.bin}/curl). {python} no package curl."
    assert said("black").startswith("black is not on PATH, but there is .venv/bin/black.")
    project.write({f"{SITE}/code.pth": "import site; site.addsitedir(somewhere())"})
    assert said("torch").endswith("cannot be told without running it.")
    with pytest.raises(ValueError, match="the name of one tool or package"):
        said("../etc")


def test_ruff_is_a_command_only_where_it_can_be_had(project):
    project.write({"pyproject.toml": pyproject(rest="[tool.ruff]\n")})
    project.venv()
    assert project.commands == []
    project.traps(project.bin / "ruff")
    assert project.commands == ["ruff check"]
    project.venv(".venv", "ruff==1.0")
    assert project.commands == [".venv/bin/ruff check"]


def test_the_tests_of_a_workspace_with_one_member_are_run_in_its_folder(project):
    project.write(
        {
            "pyproject.toml": '[tool.uv.workspace]\nmembers = ["backend"]\n',
            "backend/pyproject.toml": pyproject("pytest"),
        }
    )
    assert "backend/: uv run pytest" in project.line
    assert len(project.commands) == 1


def test_a_release_of_the_project_does_not_pass_for_its_checkout(project):
    project.write({"pyproject.toml": pyproject(rest="[build-system]\n"), "src/shop/a.py": ""})
    project.venv(".venv", "shop==0.9")
    assert "shop 0.9 (needs this checkout); install: " in project.line
    assert project.packages.install.endswith("-e .")
    project.write({f"{SITE}/shop.pth": str(project.path / "src")})
    assert "needs" not in project.line
