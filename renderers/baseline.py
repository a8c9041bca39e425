"""The `Baseline:` line."""

from collections.abc import Iterator

from ambient_awareness.renderers.line import Line, Slot, joined
from ambient_awareness.renderers.profiles import Audience
from ambient_awareness.state import State
from ambient_awareness.state.subjects.baseline import own_baseline


def baseline_lines(state: State, audience: Audience) -> Iterator[Line]:
    if each := state.baseline or own_baseline(state):
        stage = f"trained (cycle {each.cycle})" if each.cycle else "learning"
        loss = None if each.loss is None else f"loss {each.loss:.3f}"
        count = each.anomalies_24h
        anomalies = None if count is None else f"{count} anomal{'y' if count == 1 else 'ies'}/24h"
        gist = f"{bool(each.cycle)} {count}"
        yield Line("baseline", "Baseline", joined([stage, loss, anomalies], ", "), gist=gist)


SLOTS = [Slot("baseline", baseline_lines, place=210, priority=15)]
