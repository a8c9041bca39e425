import gzip

import pytest

from ambient_awareness.testing import scenario_tests

SUITE = """
from ambient_awareness import Section, events
from ambient_awareness.testing import scenario_tests

class Order(events.Event):
    item: str

orders = Section("Orders", [Order], "", lambda _, order: order.item, lambda item, now: item)
test_days = scenario_tests("days", extensions=iter([orders]))
"""
TEA = '{"kind": "order", "item": "tea"}\n{"expect": {"contains": ["Orders: tea"]}}\n'


@pytest.mark.slow
def test_each_file_is_a_test_of_its_own(tmp_path, python):
    days = tmp_path / "days"
    (days / "old").mkdir(parents=True)
    (days / "tea.jsonl").write_text(TEA + '{"kind": "ordr"}\n')
    (days / "old" / "tea.jsonl.gz").write_bytes(gzip.compress(TEA.encode()))
    (days / "wrong.jsonl").write_text(TEA.replace("Orders: tea", "coffee"))
    (days / "broken.jsonl").write_text("{oops}\n")
    (days / "README.md").write_text("Not a scenario.")
    (tmp_path / "test_days.py").write_text(SUITE)
    output = python("import pytest; pytest.main(['-v', '--color=no'])").stdout
    for expected in (
        "test_days[tea.jsonl] PASSED",
        "test_days[old/tea.jsonl.gz] PASSED",
        "test_days[wrong.jsonl] FAILED",
        "test_days[broken.jsonl] FAILED",
        "2 failed, 2 passed",
        "wrong.jsonl:2",
        "coffee",
        "broken.jsonl:1",
        "did you mean 'order'",
    ):
        assert expected in output


@pytest.mark.parametrize("folder", [".", "missing"])
def test_a_folder_with_no_scenarios_is_an_error(tmp_path, folder):
    with pytest.raises(FileNotFoundError, match="no scenario files"):
        scenario_tests(tmp_path / folder)
