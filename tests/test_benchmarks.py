"""The benchmarks are too slow for the tests, but a renamed part must not break them unseen."""

from importlib import import_module

import pytest

from benchmarks.__main__ import NAMES


@pytest.mark.parametrize("name", NAMES)
def test_each_benchmark_can_be_loaded(name):
    assert callable(import_module(f"benchmarks.{name}").run)
