"""What a person can set on a pod."""

from collections.abc import Iterator, Mapping
from typing import Any

from ambient_awareness.actors.sources.changes.settings import Setting, command, public, variable

Json = Mapping[str, Any]


def of_pods(spec: Json) -> Iterator[tuple[str, Setting]]:
    containers = [*spec["containers"], *spec.get("initContainers", ())]
    for each in containers:
        for name, setting in _of_container(each):
            yield f"{each['name']} {name}" if len(containers) > 1 else name, setting


def _of_container(container: Json) -> Iterator[tuple[str, Setting]]:
    yield "image", public(container.get("image", ""))
    for bound in ("limit", "request"):
        for resource, amount in container.get("resources", {}).get(f"{bound}s", {}).items():
            yield f"{resource} {bound}", public(amount)
    if words := [*container.get("command", ()), *container.get("args", ())]:
        yield "command", command(words)
    for probe in ("readiness", "liveness", "startup"):
        if get := container.get(f"{probe}Probe", {}).get("httpGet"):
            yield f"{probe} probe", command([f":{get['port']}{get.get('path', '/')}"])
    for each in container.get("env", ()):
        setting = variable(each["name"], each.get("value", ""))
        for origin, where in each.get("valueFrom", {}).items():
            path = "/".join(where[key] for key in ("name", "key", "fieldPath") if key in where)
            setting = public(f"({origin} {path})")
        yield f"env {each['name']}", setting
