"""What a brief with no daemon must not pay for."""

import json
import os

import pytest

BRIEF = """
import atexit, json, sys
from ambient_awareness.cli import group, main

def dispatch(run=group.dispatch):
    atexit.register(lambda: print(json.dumps(list(sys.modules))))
    return run()

group.dispatch = dispatch
main()
"""
SPARED = {
    "urllib3",
    "ambient_awareness.actors.sources.backend_probe",
}


@pytest.mark.slow
def test_a_cold_brief_imports_no_more_than_it_needs(python, git, tmp_path, own_home):
    project = '[project]\nname = "shop"\nversion = "1"\ndependencies = ["absent-package>=8, <9"]\n'
    (git.path / "pyproject.toml").write_text(project)
    words = ["brief", git.path, "--profile", "coding", "--store", tmp_path / "store"]
    for _ in ("a new store", "one that is read back"):
        done = python(BRIEF, *map(str, words), env=os.environ | {"HOME": str(own_home)})
        briefing, _, modules = done.stdout.rstrip().rpartition("\n")
        assert "lacks absent-package" in briefing and "Git: " in briefing
        assert SPARED & set(json.loads(modules)) == set()
