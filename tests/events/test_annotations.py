"""From Python 3.14 on, an annotation is evaluated only when something asks for it."""

import sys

import pytest

pytestmark = pytest.mark.skipif(sys.version_info < (3, 14), reason="needs Python 3.14")

EVENT = """
from dataclasses import dataclass
from ambient_awareness import events

class Order(events.Event):
    parcels: tuple[Parcel, ...]
    user: str | None = None

@dataclass(frozen=True)
class Parcel:
    grams: int

print(Order(parcels=[{"grams": 3}]).parcels)
"""
CALLBACK = """
from ambient_awareness.actors.runtime.callbacks import Callback

def investigate(case: ImportedOnlyForTypeCheckers): ...

print(Callback(investigate).arguments("case"))
"""


def test_an_event_may_name_a_class_that_is_defined_after_it(python):
    done = python(EVENT)
    assert (done.stderr, done.stdout) == ("", "(Parcel(grams=3),)\n")


def test_a_callback_may_name_a_type_that_is_never_imported(python):
    done = python(CALLBACK)
    assert (done.stderr, done.stdout) == ("", "('case',)\n")
