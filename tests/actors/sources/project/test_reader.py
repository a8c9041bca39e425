"""Commands, toolchains, and files that are broken or are traps."""

import os

import pytest

from ambient_awareness.actors.sources.project.lookup import look_up
from ambient_awareness.renderers.project import run_line
from tests.programs import program


@pytest.mark.parametrize(
    "makefile",
    [
        ".PHONY: test lint build\ntest lint: ; @true\nbuild := 1\ndev ::= 2\n",
        "$(info to be sure, run test: it helps)\nlint:\n\t@true\n",
        "include more.mk\nlint \\\n  dev:: x # a=b\n\t@echo build: it\nx:\n",
        "define HELP\ntest: runs them\nendef\n# lint: no\ndev: A = 1\nbuild:\n\t@true\n",
    ],
)
def test_targets_agree_with_make(project, makefile):
    project.write({"Makefile": makefile, "more.mk": "test:\n\t@true\n"})
    make, names = program("make"), ("test", "lint", "build", "dev")
    answers = {name: project.run(make, "-n", name, check=False) for name in names}
    real = [
        n for n, done in answers.items() if not done.returncode and "Nothing" not in done.stdout
    ]
    assert project.commands == [f"make {name}" for name in real]


def test_a_task_runner_comes_before_the_language_unless_it_is_absent(project):
    recipes = "lint := 'x'\nalias dev := up\n@test *args='': up\n  go test\nup:\n  build: x\n"
    project.write({"justfile": recipes, "go.mod": "module shop\n"})
    assert project.line == (
        "go not on PATH | not on PATH: just | just test, go test ./..., go build ./..., just dev"
    )
    project.traps(project.bin / "just")
    assert project.commands == ["just test", "go build ./...", "just dev"]


def test_tox(project):
    project.write({"tox.ini": "[testenv]\ncommands = x\n[testenv:lint]\ncommands = y\n"})
    assert project.line.endswith("not on PATH: tox | tox, tox -e lint")


def test_toolchains_are_read_and_wrappers_are_only_named(project):
    go, jdk, rustup = (project.base / name for name in ("go", "jdk", "home/.rustup"))
    project.traps(go / "bin/go", jdk / "bin/java", "api/mvnw", "app/gradlew")
    project.traps(project.bin / "cargo", project.bin / "rustup")
    project.link(go / "bin/go")
    project.link(jdk / "bin/java")
    channel = (
        "toolchains/stable-x86_64-unknown-linux-gnu/lib/rustlib/multirust-channel-manifest.toml"
    )
    project.write(
        {
            go / "VERSION": "go1.21.3\ntime 2023",
            jdk / "release": 'JAVA_VERSION="17.0.2"\n',
            rustup / "settings.toml": 'default_toolchain = "stable"',
            rustup / channel: '[pkg.rustc]\nversion = "1.80.1 (3f5f 2024-08-06)"\n',
            "go.mod": "module shop\n\ngo 1.22\n",
            "Cargo.toml": '[package]\nrust-version = "1.80"\n',
            "api/pom.xml": "<properties><java.version>1.8</java.version></properties>",
            "app/build.gradle.kts": "",
        }
    )
    assert project.line == (
        "go 1.21.3 (needs >=1.22) | cargo test, go test ./..., cargo build, go build ./..."
        " | api/: ./mvnw test, ./mvnw package | app/: ./gradlew test, ./gradlew build"
        " | rust 1.80.1 | java 17.0.2"
    )
    project.write({"rust-toolchain.toml": '[toolchain]\nchannel = "nightly-2025-01-01"\n'})
    assert project.line.startswith("rust nightly-2025-01-01 not installed")


def test_nothing_in_the_workspace_is_run_even_when_it_is_on_path(project):
    sprung = project.sprung
    project.venv()
    (project.path / ".venv/bin/python").unlink()
    project.traps(".venv/bin/python", *(f"node_modules/.bin/{n}" for n in ("node", "npm", "go")))
    project.first_on_path(".venv/bin")
    project.first_on_path("node_modules/.bin")
    site = next(project.path.glob(".venv/lib/*/site-packages"))
    project.write(
        {
            "Makefile": f"X := $(shell touch {sprung})\ntest:\n",
            "setup.py": f"open('{sprung}', 'w')\nsetup(install_requires=['flask'])",
            site / "trap.pth": f"import os; open('{sprung}', 'w')",
            site / "trap.py": f"open('{sprung}', 'w')",
            "package.json": {},
            "go.mod": "",
        }
    )
    assert "lacks flask" in project.line
    assert "the module trap" in look_up(project.path, project.environ, "trap")
    assert not sprung.exists()


def test_parts_without_a_manifest_at_the_top(project):
    project.write(
        {
            "backend/requirements.txt": "flask",
            "frontend/package.json": {"scripts": {"dev": "vite"}, "dependencies": {"vue": "3"}},
            "examples/go.mod": "",
        }
    )
    project.venv("backend/.venv")
    status = project.read().status
    assert [(each.folder, each.environment, each.packages.lacks) for each in status.runtimes] == [
        ("backend", "backend/.venv", ("flask",)),
        ("frontend", None, ("vue",)),
    ]
    assert project.line.endswith("frontend/: npm run dev")


@pytest.mark.parametrize("name", ["package.json", "pyproject.toml", "setup.cfg", "Cargo.toml"])
@pytest.mark.parametrize(
    "spoil",
    [
        os.mkfifo,
        os.mkdir,
        lambda path: path.symlink_to("/dev/zero"),
        lambda path: path.write_bytes(b"\xff\x00{["),
        lambda path: path.write_text("a = " + "[" * 100_000),
        lambda path: path.write_text(" " * 2_000_000),
    ],
)
def test_a_bad_manifest_costs_only_its_own_facts(project, name, spoil):
    project.write({"Makefile": "test:\n"})
    spoil(project.path / name)
    assert f"cannot read {name} | make test" in project.line


def test_values_of_the_wrong_type_are_passed_over(project):
    project.venv()
    project.write(
        {
            "package.json": {"scripts": [], "dependencies": {"a": 1, "../b": "1"}, "workspaces": 3},
            "pyproject.toml": 'tool = 1\n[project]\nname = 2\ndependencies = [3, "flask"]',
        }
    )
    status = project.read().status
    assert [each.packages.lacks for each in status.runtimes] == [("flask",), ("a",)]


def test_the_line_is_short_and_the_event_has_the_rest(project):
    project.venv()
    names = "\n".join(f"p{n}" for n in range(300))
    project.write({"requirements.txt": names})
    assert "lacks all 300 deps" in project.line
    (next(project.path.glob(".venv/lib/*/site-packages")) / "p0-1.dist-info").mkdir()
    assert "lacks p1, p2, p3, p4 and 295 more;" in project.line
    assert "p200 and 99 more;" in run_line(project.read().status, whole=True).text


def test_a_folder_whose_name_is_not_utf8(project):
    project.write({os.fsdecode(b"caf\xe9/package.json"): {"scripts": {"test": "x"}}})
    assert "npm test" in project.line.encode().decode()


@pytest.mark.parametrize("rule", [".DEFAULT:\n\tcd src && $(MAKE) $@\n", "x:\n\t$(MAKE) -C src\n"])
def test_targets_that_are_passed_on_to_src_agree_with_make(project, rule):
    project.write({"Makefile": rule, "src/Makefile": "test:\n\t@true\n"})
    works = not project.run(program("make"), "test", check=False).returncode
    assert project.commands == ["make test"] * works


def test_a_project_of_another_language_is_not_given_python(project):
    project.traps(project.bin / "python")
    assert "python" in project.line
    project.write({"Makefile": "test:\n\t./runtest\n"})
    assert not project.read().status.runtimes


def test_a_recipe_that_never_ends_is_only_a_dev_command(project):
    project.traps(project.bin / "just", project.bin / "cargo")
    recipes = "test: (watch 'test')\nlint:\n  cargo watch -x clippy\nbuild:\n  cargo b -p watch\n"
    project.write({"justfile": f"{recipes}dev:\n  watchexec cargo run\n", "Cargo.toml": ""})
    # Nor is `rust` said, as its version is unknown.
    assert project.line == "cargo test, just build, just dev"


def test_kotlin_multiplatform_is_tested_by_check(project):
    project.write({"build.gradle.kts": "", "core/src/test/A.kt": ""})
    assert project.commands[0] == "gradle test"
    project.write({"core/src/commonTest/A.kt": ""})
    assert project.commands[0] == "gradle check"


def test_another_name_for_the_tests_is_no_linter(project):
    project.write({"Makefile": "test:\n\t./runtest\ncheck: test\n"})
    assert project.commands == ["make test"]
