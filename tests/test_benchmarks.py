"""The benchmarks are too slow for the tests, but a renamed part must not break them unseen."""

from importlib import import_module

import pytest

from benchmarks import alone, collisions
from benchmarks.__main__ import NAMES
from benchmarks.plays.agents import ClaudeCode, Codex
from benchmarks.plays.desk import find_ambient, new_desk, steps_of

RENAME = collisions.BOOK["collisions"]["A person renames a file that the agent has read"]


@pytest.mark.parametrize("name", NAMES)
def test_each_benchmark_can_be_loaded(name):
    assert callable(import_module(f"benchmarks.{name}").run)


def test_both_agents_can_take_each_step_of_each_job():
    scripts = [job["steps"] for job in alone.BOOK["jobs"].values()]
    verbs = {step.split()[0] for script in scripts for step in steps_of(script)} - {"$"}
    assert verbs <= set(dir(ClaudeCode)) & set(dir(Codex))


def test_the_name_of_a_file_is_not_the_line_that_changed():
    needs = collisions.BOOK["collisions"]["A person edits during a long test run"]["needs"]
    assert not collisions.has_facts("file changed: src/tax.py", needs)
    assert collisions.has_facts("src/tax.py\n  8 + breakpoint()  # not for commit", needs)


@pytest.mark.slow
@pytest.mark.parametrize(("needs", "outcome"), [(RENAME["needs"], "told"), (["unsaid"], "missed")])
def test_a_collision_is_judged_by_what_real_hooks_say(tmp_path, needs, outcome):
    with new_desk(tmp_path / "home", find_ambient(tmp_path)) as desk:
        assert collisions.play(desk, "A rename", RENAME | {"needs": needs}) == outcome
    assert desk.processes() == []
