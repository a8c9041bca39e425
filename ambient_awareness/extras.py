"""Saying what to install when an optional part is used without its extra."""

from collections.abc import Iterator
from contextlib import contextmanager


class MissingExtra(ImportError):
    """An optional dependency is not installed. The message says how to get it."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports of an extra's libraries in this."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f"this needs {error.name}, from the {extra!r} extra: "
            f"in a clone of ambient-awareness, run pip install '.[{extra}]'"
        ) from None
