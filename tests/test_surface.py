"""The public surface, against `fixtures/surface.txt`.

A line that goes or changes there breaks somebody's code. To accept a change that is meant:
`python -m tests.test_surface > tests/fixtures/surface.txt`.

What has no exported name is pinned by the path that leads to it, so private code is free to move.
"""

import dataclasses
import inspect
import json
import pkgutil
import re
import tempfile
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Literal, get_args, get_origin, get_type_hints

import click
from typing_extensions import is_typeddict

from ambient_awareness import Awareness, Config, Investigation, Turn, connect, events
from ambient_awareness.cli.group import ambient
from ambient_awareness.client import Client
from ambient_awareness.fleet import SECTIONS
from ambient_awareness.scenarios import Replay, replay
from ambient_awareness.server import create_app
from ambient_awareness.state import State
from ambient_awareness.state.exchanges import Exchange, Exchanges
from ambient_awareness.testing import ManualClock, Simulation
from tests.formats.host import EXTENSIONS

ROOT = Path(__file__).parent.parent

PACKAGES = ("", ".events", ".state", ".scenarios", ".testing", ".server")
MORE_PACKAGES = (".client", ".fleet")
INTEGRATIONS = {
    "common": ("MissingUser", "wrap"),
    "langchain": ("AwarenessMiddleware", "as_investigator"),
    "openai_agents": ("AwarenessRunner", "as_investigator"),
    "pydantic_ai": ("AwarenessCapability", "as_investigator"),
}
# The docs time these in a shell command. They must import, and are free to move.
UNPINNED = ("ambient_awareness.actors.",)


def signature(function):
    """Without annotations, which print differently from one Python to the next."""
    whole = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in whole.parameters.values()]
    return str(inspect.Signature(bare))


def commands(command, path):
    words = ("/".join(each.opts) for each in command.params)
    yield " ".join([path, *words])
    if isinstance(command, click.Group):
        for name, each in sorted(command.commands.items()):
            yield from commands(each, f"{path} {name}")


def exports(packages):
    for package in packages:
        module = import_module(f"ambient_awareness{package}")
        for name in sorted(module.__all__):
            yield module.__name__, name, getattr(module, name)


def is_event(kind):
    return isinstance(kind, type) and issubclass(kind, events.Event)


def own_members(owner):
    """Without what it inherits from Python or from a framework, which their versions change."""
    ours = [each for each in owner.__mro__ if each.__module__.startswith("ambient_awareness")]
    members = {name: member for each in reversed(ours) for name, member in vars(each).items()}
    return {name: members[name] for name in sorted(members) if not name.startswith("_")}


def field_types(kind):
    """The fields of a dataclass or a named tuple, and nothing for any other type."""
    if not isinstance(kind, type):
        return {}
    names = getattr(kind, "_fields", ())
    if dataclasses.is_dataclass(kind):
        names = [each.name for each in dataclasses.fields(kind)]
    hints = get_type_hints(kind) if names else {}
    return {name: hints[name] for name in names if not name.startswith("_")}


def contents(kind, path):
    """The types that an annotation holds, each with the path to it."""
    kind = tuple[Exchange, ...] if kind is Exchanges else kind
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (None, Literal):
        yield path, kind
    elif isinstance(origin, type) and issubclass(origin, Mapping):
        yield from contents(arguments[1], f"{path}.*")
    elif origin in (tuple, list):
        yield from contents(arguments[0], f"{path}[*]")
    else:
        for each in arguments:
            yield from contents(each, path)


def attributes(annotation, path):
    """A record's fields and properties, and theirs in turn. An exported event is only named."""
    for inner, kind in contents(annotation, path):
        if is_event(kind) and kind.__name__ in events.__all__:
            yield f"{inner}: events.{kind.__name__}"
        elif fields := field_types(kind):
            derived = [name for name, each in own_members(kind).items() if type(each) is property]
            for name in sorted({*fields, *derived}):
                yield f"{inner}.{name}"
                yield from attributes(fields.get(name), f"{inner}.{name}")
            if hasattr(kind, "_fields"):
                yield f"{inner} unpacks as {', '.join(kind._fields)}"


def world():
    for name, member in own_members(type(State().world)).items():
        is_method = inspect.isfunction(member)
        yield f"State.world.{name}{signature(member) if is_method else ''}"
        result = get_type_hints(member if is_method else member.fget)["return"]
        yield from attributes(result, f"State.world.{name}{'()' * is_method}")


def keys(record, path):
    """The fields that an event or the config is built from, with their defaults and choices."""
    types = field_types(record)
    for field in sorted(dataclasses.fields(record), key=lambda each: each.name):
        make, inner = field.default_factory, f"{path}.{field.name}"
        default = field.default if make is dataclasses.MISSING else make()
        if default is dataclasses.MISSING:
            yield f"{inner} (required)"
        else:
            yield f"{inner} = {json.dumps(default, default=lambda record: {})}"
        for place, kind in contents(types[field.name], inner):
            if get_origin(kind) is Literal:
                yield from (f"{place} may be {each}" for each in sorted(get_args(kind)))
            elif dataclasses.is_dataclass(kind):
                yield from keys(kind, place)


def calls(name, thing, *, built=True, members=True):
    """A function's signature, or a class's with its members. `built` is whether a host makes it."""
    if not isinstance(thing, type):
        yield name + signature(thing)
    elif issubclass(thing, Exception):
        base = next(each for each in thing.__mro__ if each.__module__ == "builtins")
        yield f"{name} is caught as {base.__name__}"
    else:
        if built:
            yield name + signature(thing)
        found = dict.fromkeys(field_types(thing)) | own_members(thing) if members else {}
        for each, member in sorted(found.items()):
            yield f"{name}.{each}{signature(member) if inspect.isfunction(member) else ''}"


def classes_and_functions():
    elsewhere = {"Awareness", "Client", "Config", "State", "Turn", "connect"}
    found = {name: each for _, name, each in exports(PACKAGES + MORE_PACKAGES) if callable(each)}
    for name, each in sorted(found.items()):
        if name not in elsewhere and not (is_event(each) or is_typeddict(each)):
            yield from calls(name, each, built=name not in ("Briefing", "MemorySystem"))
    yield from (f"Simulation.{name}" for name in sorted(vars(Simulation())) if name[0] != "_")
    yield from attributes(field_types(Investigation)["alert"], "Investigation.alert")
    yield from attributes(field_types(Replay)["failures"], "Replay.failures")


def integrations():
    """The methods of a middleware and of a capability are their frameworks' business."""
    for module, names in INTEGRATIONS.items():
        for name in names:
            path = f"ambient_awareness.integrations.{module}.{name}"
            yield from calls(path, pkgutil.resolve_name(path), members=name == "AwarenessRunner")


def routes():
    app = create_app(Awareness(config={"sources": []}), "token")
    found = {(each.path, method) for each in app.routes for method in each.methods}
    return [f"{method} {path}" for path, method in sorted(found) if method != "HEAD"]


def json_keys(value, path):
    """Sections and sources go by their names, and a report has the fields of its event."""
    if isinstance(value, list) and not path.endswith(".reports"):
        for each in value:
            yield from json_keys(each, f"{path}[*]")
    elif isinstance(value, dict):
        for key, each in value.items():
            inner = f"{path}.{'*' if path.endswith(('.sections', '.sources')) else key}"
            yield inner
            yield from json_keys(each, inner)


def results():
    recording = ROOT / "tests" / "fixtures" / "format-1-full" / "recording.jsonl"
    data = replay(recording, extensions=EXTENSIONS).briefing("dana").data
    yield from sorted(set(json_keys(data, "briefing().data")))
    yield from (f"briefing().data.sections.{name}" for name in sorted(data["sections"]))
    with tempfile.TemporaryDirectory() as scratch:
        files = {"store": Path(scratch, "store"), "record": Path(scratch, "recording.jsonl")}
        aware = Awareness(config={"sources": []}, clock=ManualClock(), **files)
        aware.source("own")(lambda: None)
        with aware:
            assert aware.flush(30)
            status = aware.status()
    yield from sorted(set(json_keys(status, "status()")))


def documented_names():
    """What the README, the docs and the examples import, name in code, or pass to `--app`."""
    found = set()
    for file in (ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*.*")):
        text = file.read_text("utf-8")
        # Neither the subject that the architecture page adds nor the entry-point group exists.
        text = re.sub(r"```py\n.*?```|ambient_awareness\.sections", "", text, flags=re.S)
        imports = r"from (ambient_awareness[\w.]*) import (\([^)]*\)|[\w, ]+)"
        for module, names in re.findall(imports, text):
            found |= {f"{module}.{name}" for name in re.findall(r"(?:^|[(,])\s*(\w+)", names)}
        named = re.findall(r"(?<!from )\bambient_awareness(?:[.:]\w+)+", text)
        found |= {each.replace(":", ".") for each in named}
    return sorted(found)


def surface():
    yield from (f"{module}.{name}" for module, name, _ in exports(PACKAGES))
    for function in (Awareness, connect):
        yield function.__name__ + signature(function)
    for owner in (Awareness, Turn, Client):
        for name, member in inspect.getmembers(owner):
            if not name.startswith("_"):
                yield f"{owner.__name__}.{name}{signature(member) if callable(member) else ''}"
    yield from commands(ambient, "ambient")
    yield from (f"{module}.{name}" for module, name, _ in exports(MORE_PACKAGES))
    for section in SECTIONS:
        yield f"fleet.SECTIONS: {section.name} folds {' '.join(e.kind for e in section.events)}"
    yield from classes_and_functions()
    yield from attributes(State, "State")
    yield from world()
    for _, name, each in exports([".events"]):
        if is_event(each):
            yield f"events.{name} has the kind {each.kind}"
            yield from keys(each, f"events.{name}")
    yield from keys(Config, "config")
    yield from integrations()
    yield from routes()
    yield from results()
    yield from (f"documented: {e}" for e in documented_names() if not e.startswith(UNPINNED))


def test_the_public_surface_is_as_pinned(real_waits):
    pinned = Path(__file__).parent / "fixtures" / "surface.txt"
    assert list(surface()) == pinned.read_text("utf-8").splitlines()


def test_every_name_in_the_docs_and_examples_imports():
    names = documented_names()
    assert "ambient_awareness.Awareness" in names
    for name in names:
        pkgutil.resolve_name(name)


if __name__ == "__main__":
    print(*surface(), sep="\n")
