import subprocess
import sys

import pytest

from ambient_awareness.actors.sources.watching.pacer import Pacer

pytestmark = pytest.mark.usefixtures("real_waits")


def passes_in_an_hour(cost, watching, every=30):
    now = passes = 0
    pacer = Pacer(lambda: now)
    while (now := now + every) <= 3600:
        if pacer.due(watching):
            pacer.charge(cost)
            passes += 1
    return passes


@pytest.mark.parametrize(("cost", "passes"), [(0.02, 6), (0.6, 3), (60, 1)])
def test_passes_are_rare_while_notifications_work(cost, passes):
    assert passes_in_an_hour(cost, watching=True) == passes


def test_without_notifications_a_cheap_pass_runs_whenever_it_is_asked_for():
    assert passes_in_an_hour(0.2, watching=False) == 120


@pytest.mark.parametrize(("cost", "every"), [(3, 30), (0.1, 1)])
def test_without_notifications_passes_take_a_hundredth_of_a_core(cost, every):
    assert passes_in_an_hour(cost, False, every) * cost == pytest.approx(36, rel=0.1)


@pytest.mark.slow
def test_the_work_of_children_counts():
    pacer = Pacer(lambda: 0)
    with pacer.timing():
        burn = "import time\nwhile time.process_time() < 0.3: pass"
        subprocess.run([sys.executable, "-c", burn], check=True)
    assert not pacer.due(watching=False)
