import os
import subprocess
import sys
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[1] / "examples"
EXAMPLES = sorted(each for each in FOLDER.glob("*.py") if not each.name.startswith("gunicorn"))


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_runs_offline_and_shows_a_briefing(example, tmp_path):
    elsewhere = ("OPENAI_", "LANGSMITH_", "LANGCHAIN_", "AMBIENT_")
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(elsewhere) and not name.lower().endswith("_proxy")
    }
    done = subprocess.run(
        [sys.executable, example],
        cwd=tmp_path,
        env=environment | {"PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
        timeout=60,
    )
    assert done.returncode == 0, done.stderr
    assert "[Awareness — " in done.stdout
