"""A cache of one value, for work that an unchanged repository need not repeat."""

from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class LastValueCache(Generic[T]):
    def __init__(self) -> None:
        self._last: tuple[object, T] | None = None

    def get(
        self, key: object, compute: Callable[[], T], valid: Callable[[T], bool] = lambda _: True
    ) -> T:
        """The last value if `key` is the last key and that value is `valid`, else a new one."""
        if self._last is None or self._last[0] != key or not valid(self._last[1]):
            self._last = (key, compute())
        return self._last[1]
