import pytest

from ambient_awareness.coding.runners import invocation


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("pytest", ("pytest", "all")),
        ("uv run python -m pytest -q --tb=short", ("pytest", "all")),
        (".venv/bin/pytest -x", ("pytest", "unknown")),
        ("pytest tests/", ("pytest", "unknown")),
        ("pytest --cov src/shop -n 4", ("pytest", "unknown")),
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
    ],
)
def test_a_command_line_is_of_all_tests_only_when_that_is_sure(command, expected):
    assert invocation(command.split()) == expected
