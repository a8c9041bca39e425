import pytest

WITHOUT_THE_EXTRA = """
import sys
sys.modules["hypothesis"] = sys.modules["pytest"] = None
from ambient_awareness.testing import *

ManualClock("2026-03-05T14:00:00+01:00").advance(1)
Simulation().briefing()
for call in (any_event, event_sequences, lambda: scenario_tests(".")):
    try:
        call()
    except ImportError as error:
        print(error)
"""


@pytest.mark.slow
def test_only_the_strategies_and_scenario_tests_need_the_extra(python):
    done = python(WITHOUT_THE_EXTRA)
    assert done.stderr == ""
    assert done.stdout.splitlines() == [
        f"this needs {package}, from the 'testing' extra: "
        "in a clone of ambient-awareness, run pip install '.[testing]'"
        for package in ("hypothesis", "hypothesis", "pytest")
    ]
