"""What a person can set on an object, masked, and how that has changed."""

import difflib
import shlex
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ambient_awareness.events import Change
from ambient_awareness.events.masking import MASK, safe_text
from ambient_awareness.events.masking.names import Says, said_by


class Setting(NamedTuple):
    shown: str
    fingerprint: int = 0  # It tells two masked values apart.


Settings = Mapping[str, Setting]


def named(name: str, value: str) -> Setting:
    """Its name may be all that says that a value is a credential."""
    if said_by(name) >= Says.LIKELY:
        return Setting(MASK, hash(value))
    shown = safe_text(value)
    if "\n" not in value:
        shown = safe_text(f"{name}={shown}").partition("=")[2] or (shown and MASK)
    return Setting(shown, hash(value))


def of_pods(spec: Mapping[str, Any]) -> Iterator[tuple[str, Setting]]:
    containers = [*spec["containers"], *spec.get("initContainers", ())]
    for each in containers:
        own = f"{each['name']} " * (len(containers) > 1)
        yield f"{own}image", Setting(each.get("image", ""))
        for bound in ("limit", "request"):
            for resource, amount in each.get("resources", {}).get(f"{bound}s", {}).items():
                yield f"{own}{resource} {bound}", Setting(amount)
        if command := shlex.join([*each.get("command", ()), *each.get("args", ())]):
            yield f"{own}command", Setting(safe_text(command, 1000), hash(command))
        for variable in each.get("env", ()):
            setting = named(variable["name"], variable.get("value", ""))
            for origin, where in variable.get("valueFrom", {}).items():
                path = "/".join(where[key] for key in ("name", "key", "fieldPath") if key in where)
                setting = Setting(f"({origin} {path})")
            yield f"{own}env {variable['name']}", setting
        for probe in ("readiness", "liveness", "startup"):
            if get := each.get(f"{probe}Probe", {}).get("httpGet"):
                yield f"{own}{probe} probe", Setting(safe_text(f":{get['port']}{get['path']}"))


def changes(name: str, before: Settings, after: Settings, at: float) -> Iterator[Change]:
    for key in {**before, **after}:
        if before.get(key) == after.get(key):
            continue
        old, new = (each[key].shown if key in each else "" for each in (before, after))
        evidence = ""
        if "\n" in old + new:
            diff = list(difflib.unified_diff(old.split("\n"), new.split("\n"), lineterm=""))[2:]
            old, new = ("; ".join(e[1:].strip() for e in diff if e[0] == sign) for sign in "-+")
            evidence = "\n".join(diff)
        elif key.endswith("image") and (tags := _tags(old, new)):
            evidence, (old, new) = f"{old} → {new}", tags
        if old == new:  # The difference is masked, or beyond what is kept.
            yield Change(at=at, what=f"{name} {key} changed")
        else:
            what = f"{name} {key}"
            yield Change(at=at, what=what, old=old or None, new=new or None, evidence=evidence)


def _tags(old: str, new: str) -> tuple[str, str] | None:
    (one, _, old_tag), (other, _, new_tag) = old.rpartition(":"), new.rpartition(":")
    return (old_tag, new_tag) if one and one == other else None
