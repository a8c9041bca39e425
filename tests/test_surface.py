"""The public surface, against `fixtures/surface.txt`.

A line that goes or changes there breaks somebody's code. To accept a change that is meant:
`python -m tests.test_surface > tests/fixtures/surface.txt`.
"""

import inspect
from importlib import import_module
from pathlib import Path

import click

from ambient_awareness import Awareness, Turn, connect
from ambient_awareness.cli.group import ambient
from ambient_awareness.client.client import Client

PACKAGES = ("", ".events", ".state", ".scenarios", ".testing", ".server")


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


def surface():
    for package in PACKAGES:
        module = import_module(f"ambient_awareness{package}")
        for name in sorted(module.__all__):
            assert hasattr(module, name)
            yield f"{module.__name__}.{name}"
    for function in (Awareness, connect):
        yield function.__name__ + signature(function)
    for owner in (Awareness, Turn, Client):
        for name, member in inspect.getmembers(owner):
            if not name.startswith("_"):
                yield f"{owner.__name__}.{name}{signature(member) if callable(member) else ''}"
    yield from commands(ambient, "ambient")


def test_the_public_surface_is_as_pinned():
    pinned = Path(__file__).parent / "fixtures" / "surface.txt"
    assert list(surface()) == pinned.read_text("utf-8").splitlines()


if __name__ == "__main__":
    print(*surface(), sep="\n")
