"""Who is emitting: the host, or work that the library itself set going."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Set while an investigator, a remedy or a job runs, and inherited by the tasks that it starts.
ACTOR: ContextVar[str | None] = ContextVar("ambient_actor", default=None)
RESPONDERS = ("investigator:", "remedy:")
OWN_WORK = (*RESPONDERS, "job:")


@contextmanager
def acting_as(source: str) -> Iterator[None]:
    token = ACTOR.set(source)
    try:
        yield
    finally:
        ACTOR.reset(token)
