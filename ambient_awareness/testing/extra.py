"""Saying what to install when the `testing` extra is missing."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        if package not in ("hypothesis", "pytest"):
            raise
        raise ModuleNotFoundError(
            f"this needs {package}: pip install 'ambient-awareness[testing]'", name=package
        ) from None
