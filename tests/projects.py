"""A small Python project, and real pytest to run on it."""

import os
import re
import subprocess
import sys

PYTEST = [sys.executable, "-m", "pytest", "-q"]
PLAIN = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONDONTWRITEBYTECODE": "1"}
GROSS = "tests/test_tax.py::test_gross"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def tax_tests(gross):
    return {"tests/test_tax.py": f"def test_gross():\n    {gross}\n\ndef test_net():\n    pass\n"}


def shop(folder):
    """Of its three tests, `GROSS` fails."""
    write(folder, {"pytest.ini": "[pytest]\n", "tests/test_cart.py": "def test_add():\n    pass\n"})
    write(folder, tax_tests("assert False"))


def run_pytest(folder, *words):
    done = subprocess.run(
        [*PYTEST, *words], cwd=folder, env=os.environ | PLAIN, capture_output=True
    )
    return done.returncode


def ageless(text):
    return text and re.sub(r"\b(\d+[smhd])+ ago", "AGO", text)
