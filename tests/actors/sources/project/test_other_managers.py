"""What is said under a manager, or a setting, that is not followed: the truth or nothing."""

import pytest

from ambient_awareness.actors.sources.project.lookup import look_up
from ambient_awareness.link.environ import program_environ

PYTHON = {"requirements.txt": "flask", "conftest.py": ""}
NODE = {"package.json": {"scripts": {"test": "x"}, "dependencies": {"ms": "2"}}}


def on_path(project):
    """A Python that has no packages, and is not the project's."""
    project.write({"../usr/bin/python": "\x7fELF", "../usr/lib/python3.12/os.py": ""})
    (project.base / "usr/bin/python").chmod(0o755)
    project.link(project.base / "usr/bin/python")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *((name, "") for name in ("pixi.lock", "pixi.toml", "conda-lock.yml", "pylock.toml")),
        *((name, "") for name in ("environment.yaml", "shell.nix")),
        ("unheard-of.lock", 'requires-python = ">=3.9"'),
        ("requirements.lock", "flask==3.0.0"),
        (".envrc", "source .venv/bin/activate"),
        (".envrc", "PATH=/opt/bin:$PATH"),
        ("pyproject.toml", "[tool.pixi.workspace]"),
        (".tool-versions", "python 3.9.1"),
        ("mise.toml", '[tools]\npython = "3.9"'),
        (".envrc", "layout python"),
    ],
)
def test_the_python_on_path_does_not_stand_in_for_another_managers(project, name, text):
    on_path(project)
    project.write(PYTHON)
    assert "install: " in project.line
    project.write({name: text})
    assert project.line == f"python unknown (see {name})"
    assert look_up(project.path, project.environ, "flask").endswith("without running it.")


@pytest.mark.parametrize(
    "files",
    [
        {"Cargo.lock": "", "yarn.lock": "", "deno.lock": "", "clock.json": ""},
        {"foo.lock": "", "worker.lock": "4242", "renv.lock": '{"R": {}}', "held.lock/pid": "1"},
        {"tool.py.lock": 'requires-python = ">=3.9"'},
        {".envrc": "export PYTHONPATH=src\nDEBUG=1\nwatch_file .env\n"},
        {".tool-versions": "terraform 1.9.0"},
        {".envrc": "# Ours\nexport DEBUG=1\n\ndotenv\n"},
    ],
)
def test_files_that_do_not_concern_python_are_no_sign(project, files):
    on_path(project)
    project.write(PYTHON)
    before = project.line
    project.write(files)
    assert project.line == before


def test_another_managers_active_environment_is_described_without_advice(project):
    project.write(PYTHON | {"pixi.lock": ""})
    project.venv(".pixi/envs/default")
    project.first_on_path(".pixi/envs/default/bin")
    assert project.line.endswith("in .pixi/envs/default, no pip, lacks pytest, flask | pytest")


def test_a_sign_counts_from_above_and_when_it_appears(project):
    project.write({".git/HEAD": "", "web/package.json": NODE["package.json"]})
    project.path /= "web"
    before = project.read()
    project.write({"../deno.lock": "{}"})
    assert before.disk.changed()
    assert project.line == "node unknown (see deno.lock)"


@pytest.mark.parametrize("name", ["deno.lock", "deno.json", "vlt-lock.json", "rush.json"])
def test_npm_does_not_stand_in_for_another_manager_unless_it_has_a_lock(project, name):
    project.write(NODE | {name: "{}"})
    assert project.line == f"node unknown (see {name})"
    project.write({"yarn.lock": ""})
    assert project.packages.install == "yarn install"


@pytest.mark.parametrize(
    "files",
    [
        {"pixi.lock": "packages:\n- conda: python-3.12.conda"},
        {".envrc": "source .venv/bin/activate"},
        {".envrc": "layout python3"},
    ],
)
def test_a_python_environment_is_no_sign_for_node(project, files):
    project.traps(project.bin / "node", project.bin / "npm")
    project.write(NODE | files)
    assert project.line.startswith("node, lacks ms; install: npm install | npm test")


def test_packages_are_still_checked_where_only_the_runtime_is_unknown(project):
    project.traps(project.bin / "node", project.bin / "npm")
    project.write(NODE | {"mise.toml": '[tools]\nnode = "22"'})
    assert project.line == "node unknown (see mise.toml), lacks ms; install: npm install | npm test"


@pytest.mark.parametrize(
    ("manager", "advice"), [("uv", "; install: uv sync"), ("poetry", ""), ("pdm", "")]
)
def test_a_manager_whose_environment_is_not_found(project, manager, advice):
    on_path(project)
    project.traps(project.bin / manager)
    project.write(PYTHON | {f"{manager}.lock": ""})
    assert project.line == f"{manager} run pytest | python unknown (no environment found){advice}"


@pytest.mark.parametrize(
    ("manifest", "install"),
    [
        (
            '[dependency-groups]\ntest = ["pytest"]\n[tool.poetry.group.test]\noptional = true',
            "poetry install --with test",
        ),
        (
            '[tool.poetry.group.ci]\noptional = true\ndependencies.pytest = "*"',
            "poetry install --with ci",
        ),
        ('[dependency-groups]\nqa = ["pytest"]\n[tool.poetry]', "poetry install"),
        (
            '[tool.poetry.dependencies]\nflask = "*"',
            "poetry install && .venv/bin/python -m pip install pytest",
        ),
        ('[tool.hatch.envs.default]\ndependencies = ["pytest"]', None),
    ],
)
def test_advice_installs_all_that_is_lacking_or_is_left_out(project, manifest, install):
    project.venv()
    project.write({"pyproject.toml": manifest, "conftest.py": ""})
    assert "pytest" in project.packages.lacks
    assert project.packages.install == install


@pytest.mark.parametrize(
    ("setting", "files", "said"),
    [
        ("", {}, "go unknown (see go.mod)"),
        ("auto", {}, "go unknown (see go.mod)"),
        ("local", {}, "go 1.22.3 (needs >=1.24)"),
        ("", {"../home/go.env": "GOTOOLCHAIN=local\n"}, "go 1.22.3 (needs >=1.24)"),
        ("", {"../go/VERSION": "go1.20.1"}, "go 1.20.1 (needs >=1.24)"),
        ("", {"go.mod": "go 1.22"}, "go 1.22.3"),
        ("", {"go.mod": "go 1.22\ntoolchain go1.23.0"}, "go unknown (see go.mod)"),
        ("", {"go.mod": "go 1.22", "go.work": "go 1.23"}, "go unknown (see go.work)"),
        ("go1.25.0", {"go.mod": "go 1.22"}, "go unknown (see GOTOOLCHAIN)"),
    ],
)
def test_go_may_hand_over_to_another_toolchain(project, monkeypatch, setting, files, said):
    project.traps("../go/bin/go")
    project.link(project.base / "go/bin/go")
    usual = {"../go/VERSION": "go1.22.3", "../go/go.env": "GOTOOLCHAIN=auto\n", "go.mod": "go 1.24"}
    project.write(usual | files)
    monkeypatch.setenv("GOTOOLCHAIN", setting)
    monkeypatch.setenv("GOENV", str(project.base / "home/go.env"))
    sent = program_environ()  # As a hook passes them on
    project.environ |= {name: sent[name] for name in ("GOTOOLCHAIN", "GOENV")}
    assert said in project.line.split(" | ")
