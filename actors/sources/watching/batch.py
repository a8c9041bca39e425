"""Changes that belong together, and when to stop waiting for more."""

from dataclasses import dataclass, field

MAX_HINTS = 4096
QUIET_S, LONGEST_S = 0.05, 0.25
QUIET_IF_EXPECTED_S = 0.001  # An edit that was announced is one write, and no burst.
# Git holds index.lock throughout a checkout, but also while the user writes a commit message.
QUIET_WHILE_LOCKED_S, LONGEST_WHILE_LOCKED_S = 0.3, 5.0


@dataclass(slots=True)
class Batch:
    paths: set[bytes] = field(default_factory=set)
    folders: set[bytes] = field(default_factory=set)  # where the watches must be renewed
    locks: set[bytes] = field(default_factory=set)
    everything: bool = False
    rewatch: bool = False
    began: float | None = None
    latest: float = 0.0

    def touch(self, path: bytes) -> None:
        if len(self.paths) < MAX_HINTS:
            self.paths.add(path)
        else:
            self.everything = True

    def renew(self, folder: bytes) -> None:
        if len(self.folders) < MAX_HINTS:
            self.folders.add(folder)
        else:
            self.start_over()

    def start_over(self) -> None:
        self.everything = self.rewatch = True

    def heard(self, now: float) -> None:
        self.began, self.latest = now if self.began is None else self.began, now

    def is_ripe(self, now: float, expected: frozenset[bytes] = frozenset()) -> bool:
        if self.began is None:
            return False
        quiet, longest = QUIET_S, LONGEST_S
        if self.locks:
            quiet, longest = QUIET_WHILE_LOCKED_S, LONGEST_WHILE_LOCKED_S
        elif not expected.isdisjoint(self.paths):
            quiet = QUIET_IF_EXPECTED_S
        return now - self.latest >= quiet or now - self.began >= longest
