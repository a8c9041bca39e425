"""Failing disks and GPUs: each fault that a sample lists is a problem, until one does not."""

from collections.abc import Collection, Mapping

from ambient_awareness.events import GpuLoad, SystemLoad, Tick
from ambient_awareness.events.base import RESTORED
from ambient_awareness.events.fields import Severity
from ambient_awareness.events.frozen import EMPTY, FrozenDict, evolve
from ambient_awareness.state.alerts.problems import clear_problem, report_problem
from ambient_awareness.state.core.keeping import keep
from ambient_awareness.state.subject import FieldsOf, State, Subject

_FAULTS: dict[str, tuple[str, Severity]] = {
    "read_only": ("has turned read-only", "critical"),
    "shut_down": ("has been shut down by the kernel", "critical"),
    "not_answering": ("does not answer", "warning"),
    "gone": ("is no longer mounted", "warning"),
    "lost": ("is lost: the driver cannot reach it", "critical"),
    "thermal": ("is slowed down by heat (thermal slowdown)", "warning"),
    "power_brake": ("is slowed down by its power brake", "warning"),
    "ecc": ("has uncorrected ECC memory errors", "critical"),
}

SUBJECT = Subject("hardware")


class Fields(FieldsOf, subject=SUBJECT):
    # The keys of the problems that stand, under "system" for the disks and "gpu:INDEX".
    hardware_faults: FrozenDict[str, tuple[str, ...]] = EMPTY


@SUBJECT.folds(SystemLoad)
def _disks(state: State, event: SystemLoad, at: float) -> State:
    if not (event.disk_faults or state.hardware_faults):
        return state
    faults = {f"mount:{m}": (f"disk {m}", fault) for m, fault in event.disk_faults.items()}
    return _set(state, "system", faults, at, {f"mount:{mount}" for mount in event.disks})


@SUBJECT.folds(GpuLoad)
def _card(state: State, event: GpuLoad, at: float) -> State:
    if not (event.faults or state.hardware_faults):
        return state
    part = f"gpu:{event.index}"
    faults = {f"{part}:{fault}": (f"GPU {event.index}", fault) for fault in event.faults}
    is_read = "lost" not in event.faults
    return _set(state, part, faults, at, state.hardware_faults.get(part, ()) if is_read else ())


@SUBJECT.folds(Tick)
def _drop_unchecked(state: State, event: Tick, at: float) -> State:
    """After a restart, nothing may be left to report on a part."""
    for part in state.hardware_faults:
        name, _, index = part.partition(":")
        sample, source = state.gpus.get(index) if index else state.load, state.sources.get(name)
        if sample is None or (sample.source == RESTORED and not (source and source.restored)):
            state = _set(state, part, {}, at, ())
    return state


def _set(
    state: State,
    part: str,
    faults: Mapping[str, tuple[str, str]],
    at: float,
    checked: Collection[str],
) -> State:
    """`faults` has what fails and how, by key. Only a key that was `checked` is told as cured."""
    before = state.hardware_faults.get(part, ())
    for key in before:
        if key not in faults and (alert := state.alerts.get(key)):
            news = None if key in checked else f"no longer checked: {alert.text}"
            state = clear_problem(state, key, at, news)
    for key, (what, fault) in faults.items():
        words, severity = _FAULTS[fault]
        state = report_problem(state, key, f"{what} {words}", severity, at)
    if tuple(faults) == before:
        return state
    if faults:
        return keep(state, "hardware_faults", part, tuple(faults))
    return evolve(state, hardware_faults=state.hardware_faults.without(part))
