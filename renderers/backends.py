"""The `LLM:` line, and `Web services:` for backends that are not known to serve a model."""

from collections.abc import Iterator

from ambient_awareness.events import BackendHealth
from ambient_awareness.renderers.alerts import is_said_in_alerts
from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.line import Line, Slot
from ambient_awareness.renderers.profiles import Audience
from ambient_awareness.state import State


def llm_lines(state: State, audience: Audience) -> Iterator[Line]:
    shown = [
        each
        for each in state.backends.visible_to(audience.user)
        if not is_said_in_alerts(state, audience, f"backend:{each.name}", each.user)
    ]
    shown.sort(key=lambda each: (each.ok, not each.failed_models, each.name))
    for label, is_llm in (("LLM", True), ("Web services", False)):
        if items := [_backend(each) for each in shown if each.is_llm == is_llm]:
            yield Line("llm", label, items=items, separator=" ")


def _backend(report: BackendHealth) -> str:
    status = "DOWN" if not report.ok else "DEGRADED" if report.failed_models else "OK"
    return f"{clean(report.name, 40)}:{status}"


SLOTS = [Slot("llm", llm_lines, place=190, priority=65, varies="for_owners")]
