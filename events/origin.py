"""Whose an event or a class is: the host's, or the library's own."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache

# Set while an investigator, a remedy or a job runs, and inherited by the tasks that it starts.
ACTOR: ContextVar[str | None] = ContextVar("ambient_actor", default=None)
RESPONDERS = ("investigator:", "remedy:")
OWN_WORK = (*RESPONDERS, "job:")
FLEET = "nats:"  # How the `source` of an event from a fleet's stream begins.


@contextmanager
def acting_as(source: str) -> Iterator[None]:
    token = ACTOR.set(source)
    try:
        yield
    finally:
        ACTOR.reset(token)


def came_from_fleet(event: object) -> bool:
    return (getattr(event, "source", None) or "").startswith(FLEET)


@lru_cache(maxsize=512)
def is_ours(cls: type) -> bool:
    """Whether it is a class of the library's, and not of a host's."""
    return cls.__module__.startswith("ambient_awareness.")
