import pytest

from ambient_awareness.coding.test_runs.runners import invocation, scope_from


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("pytest", ("pytest", "all")),
        ("uv run python -m pytest -q --tb=short", ("pytest", "all")),
        (".venv/bin/pytest -x", ("pytest", "unknown")),
        ("pytest tests/", ("pytest", "unknown")),
        ("pytest --cov src/shop -n 4", ("pytest", "unknown")),
        ("pytest --cov=src tests/test_tax.py", ("pytest", "some")),
        ("pytest --maxfail=1 tests/unit", ("pytest", "some")),
        ("pytest integration", ("pytest", "some")),
        ("pytest tests/unit", ("pytest", "some")),
        ("pytest --verbose tests/unit", ("pytest", "some")),
        ("pytest -q test_a.py", ("pytest", "some")),
        ("python3 -m pytest -k gross", ("pytest", "some")),
        ("pytest --lf", ("pytest", "some")),
        ("npx vitest run", ("vitest", "all")),
        ("npx jest tax", ("jest", "some")),
        ("npm run test", ("npm", "unknown")),
        ("npm test -- tax", ("npm", "some")),
        ("pnpm exec vitest run -t gross", ("vitest", "some")),
        ("go test ./...", ("go", "unknown")),
        ("go test ./... -run Gross", ("go", "some")),
        ("cargo test --features fast", ("cargo", "unknown")),
        ("cargo test gross", ("cargo", "some")),
        ("./mvnw clean test", ("maven", "unknown")),
        ("mvn test -Dtest=TaxTest", ("maven", "some")),
        ("./gradlew test --tests TaxTest", ("gradle", "some")),
        ("pytest --collect-only", None),
        ("uv pip install pytest", None),
        ("grep pytest setup.cfg", None),
        ("cargo build", None),
        ("cargo +nightly nextest run", ("nextest", "unknown")),
        ("python -m unittest", ("unittest", "all")),
        ("python -m unittest discover -s tests", ("unittest", "unknown")),
        ("python -m unittest tests.test_tax", ("unittest", "some")),
        ("node --test", ("node", "all")),
        ("node --experimental-vm-modules node_modules/jest/bin/jest.js", ("jest", "all")),
        ("npx mocha --grep gross", ("mocha", "some")),
        ("timeout -k 5 60s uv run --python 3.12 --with pytest pytest", ("pytest", "all")),
        ("env PYTEST_ADDOPTS=--lf pytest", ("pytest", "unknown")),
        ("env PYTEST_ADDOPTS=--lf npx vitest run", ("vitest", "all")),
        ("uv run --with pytest python serve.py", None),
        ("timeout 5 grep pytest setup.cfg", None),
        ("python -m pydoc pytest", None),
        ("yarn why jest", None),
        ("cargo run -- test", None),
        ("go help test", None),
        ("mvn verify -DskipTests", None),
        ("gradle build -x test", None),
    ],
)
def test_a_command_line_is_of_all_tests_only_when_that_is_sure(command, expected):
    assert invocation(command.split()) == expected


def test_the_environment_is_the_one_that_is_given(monkeypatch):
    assert invocation(["pytest"], {"PYTEST_ADDOPTS": "--lf"}).scope == "unknown"
    monkeypatch.setenv("PYTEST_ADDOPTS", "--lf")
    assert invocation(["pytest"], {}).scope == "all"
    assert invocation(["pytest"]).scope == "unknown"


@pytest.mark.parametrize(
    ("folder", "runner", "scope"),
    [
        (".", "pytest", "all"),
        ("tests", "pytest", "unknown"),
        ("tests/unit", "pytest", "some"),
        ("tests/unit", "unittest", "some"),
        ("..", "pytest", "unknown"),
        ("lib/tax", "jest", "unknown"),
    ],
)
def test_a_bare_run_is_of_some_tests_only_where_its_folder_leaves_others_out(folder, runner, scope):
    assert scope_from(folder, runner, "all") == scope
