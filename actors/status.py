"""The types of what `status()` returns. At run time these are plain dicts."""

from typing import Literal, NotRequired, Required

from typing_extensions import TypedDict  # Before Python 3.12, pydantic refuses that of `typing`.


class SourceStatus(TypedDict):
    state: Literal["ok", "failed", "stale", "unavailable"]
    age_s: float | None
    error: str | None
    note: str | None


class FileStatus(TypedDict):
    """Of the store, or of the recording."""

    path: str
    state: Literal["ok", "failed"]
    error: str | None


class StoreStatus(FileStatus):
    """Only a database has replicas. A command is not counted among them."""

    leads: NotRequired[bool]
    replicas: NotRequired[int]


class Status(TypedDict):
    """How the loop itself is doing."""

    running: bool
    ticks: int
    age_s: float | None
    populated: list[str]
    ignored: int
    late: int
    merged: int
    dropped: int
    users_lost: int
    memories_lost: int
    sources: dict[str, SourceStatus]
    store: StoreStatus | None
    recording: FileStatus | None
    faults: dict[str, str]


class LinkStatus(TypedDict):
    connected: bool
    dropped: int
    faults: dict[str, str]


class ClientStatus(TypedDict, total=False):
    """The server's `Status` and the client's own. With the server away, it has only two keys."""

    running: Required[bool]
    client: Required[LinkStatus]
    ticks: int
    age_s: float | None
    populated: list[str]
    ignored: int
    late: int
    merged: int
    dropped: int
    users_lost: int
    memories_lost: int
    sources: dict[str, SourceStatus]
    store: StoreStatus | None
    recording: FileStatus | None
    faults: dict[str, str]
