"""Why something is broken: errors in logs, containers, workloads, and what changed."""

from typing import Annotated

from pydantic import Field

from ambient_awareness.events.base import Event, Record
from ambient_awareness.events.fields import Count, Name, Severity, Stamp

MAX_KINDS = 100  # Of error, in one log.
MAX_TROUBLES = 40


class LoggedError(Record):
    """The repeats of one kind of error since the last report. They all have the same `id`."""

    id: Name
    reason: str  # One line, such as "KeyError: 'currency'".
    place: str | None = None  # Such as "pay.py:41".
    count: Count = 1
    text: str = ""  # One of them in full. Without it, the last that was reported is kept.
    is_lasting: bool = False  # A build's or a test's, which holds until it is reported as `over`.


class ErrorsLogged(Event):
    """What has been added to a log. With `is_backlog`, what it held before it was followed."""

    log: Name
    errors: Annotated[tuple[LoggedError, ...], Field(max_length=MAX_KINDS)] = ()
    over: tuple[Name, ...] = ()  # The lasting errors that a later build or test run did not have.
    skipped: Count = 0  # Lines that came too fast to be read.
    is_backlog: bool = False
    recent: tuple[Name, ...] = ()  # The kinds at the very end of a backlog that is still written.
    unread: str | None = None  # Why there is nothing to read, until the next report.


class Trouble(Record):
    """A container or a workload that is not well. With no `severity` it raises no problem."""

    name: Name
    state: str  # A word or two that can follow "is", such as "restarting".
    reason: str = ""  # The most telling first, such as "exit 137 (out of memory), 5 restarts".
    severity: Severity | None = None
    began: Stamp | None = None
    evidence: str = ""


class Roster(Event):
    """All that an engine or a cluster runs. `troubles` has the worst first, and `more` the rest."""

    troubles: Annotated[tuple[Trouble, ...], Field(max_length=MAX_TROUBLES)] = ()
    more: Count = 0
    healthy: Count = 0
    starting: Count = 0  # Or rolling out: neither healthy yet, nor in trouble.
    remarks: tuple[str, ...] = ()  # Such as published ports, or what could not be read.


class ContainersStatus(Roster):
    pass


class WorkloadsStatus(Roster):
    pass


class Change(Event):
    """Something was changed, such as `what="api image", old="1.4.1", new="1.4.2"`."""

    what: str
    old: str | None = None
    new: str | None = None
    evidence: str = ""  # Such as the diff.
