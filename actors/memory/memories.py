"""Where memories are kept, as the writer, the jobs and `recall` see it."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager

from ambient_awareness.actors.jobs import Job
from ambient_awareness.actors.memory.queries import Queries
from ambient_awareness.actors.memory.system import Change, KeptFrom


class Memories(ABC):
    """Any thread, but `add` and `has_work` are for the aggregator's."""

    is_stored = True

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.erasing: set[str] = set()  # Those whose erasure is yet to be written.
        self.damage: str | None = None
        self.lost = self.trimmed = 0
        self.kept_from = KeptFrom(0.0, 0.0)

    @property
    def is_empty(self) -> bool:
        """Known to be, without a look."""
        return False

    @abstractmethod
    def start(self) -> None:
        """Before each run."""

    @abstractmethod
    def add(self, item: Change) -> None:
        """What this process has folded. Never waits."""

    @abstractmethod
    def has_work(self) -> bool:
        """For `write`."""

    @abstractmethod
    def write(self) -> dict[str, int]:
        """Store what waits, remove what is too old or too much, and count the rest."""

    @abstractmethod
    def open(self) -> AbstractContextManager[Queries]:
        """For a job. The changes of one block are made together or not at all."""

    @abstractmethod
    def open_to_read(self) -> AbstractContextManager[Queries]: ...

    @abstractmethod
    def close(self) -> None: ...

    def unread_by(self, job: Job) -> Iterator[tuple[int, int]]:
        """The owners with exchanges that the job has not read: when it served each, and the id."""
        after = 0
        while not job.cancelled:
            with self.open() as queries:
                rows = queries.unread(job.name, after)
            if not rows:
                return
            yield from ((served, id) for id, is_unread, served in rows if is_unread)
            after = rows[-1][0]
