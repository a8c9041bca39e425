"""How often one file is reported, so that one which changes all the time floods nothing."""

from collections import Counter

_AT_ONCE, _REGAINED_AFTER = 10, 300


class Allowance:
    """All regain a report at the same moment, so that the restless ones share a change."""

    def __init__(self) -> None:
        self._used: Counter[str] = Counter()
        self._period = 0

    def has(self, name: str, now: float) -> bool:
        if passed := int(now // _REGAINED_AFTER) - self._period:
            self._used -= Counter(dict.fromkeys(self._used, abs(passed)))
            self._period += passed
        return self._used[name] < _AT_ONCE

    def use(self, *names: str) -> None:
        self._used.update(set(names))
