"""The host whose events and sections are in the fixtures. Its class and field names are stored."""

import enum
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ambient_awareness import Section, events
from ambient_awareness.fleet import SECTIONS


class TicketOpened(events.Event):
    title: str


TICKETS = Section(
    "Tickets",
    events=[TicketOpened],
    initial=(),
    fold=lambda titles, event: (*titles, event.title),
    line=lambda titles, now: ", ".join(titles) or None,
    news=lambda titles, event: f"new ticket: {event.title}",
)


class MailArrived(events.Event):
    user: str | None


INBOX = Section(
    "Inbox",
    events=[MailArrived],
    initial=0,
    fold=lambda unread, event: unread + 1,
    line=lambda unread, now: f"{unread} unread" if unread else None,
    per_user=True,
)


class Stage(enum.Enum):
    PACKED = 1
    SHIPPED = 2


class Parcel(NamedTuple):
    order: str
    stage: Stage


class ParcelMoved(events.Event):
    order: str
    stage: str


@dataclass(frozen=True)
class Depot:
    parcels: tuple[Parcel, ...] = ()
    ledger: dict = field(default_factory=dict)  # It holds a value of each type that can be saved.


DEPOT = Section(
    "Depot",
    events=[ParcelMoved],
    initial=Depot(),
    fold=lambda depot, event: replace(
        depot, parcels=(*depot.parcels, Parcel(event.order, Stage[event.stage]))
    ),
    line=lambda depot, now: ", ".join(f"{p.order} {p.stage.name.lower()}" for p in depot.parcels),
    types=[Parcel, Stage],
)

EXTENSIONS = (TICKETS, DEPOT, *SECTIONS)
CLASSES = [each for section in EXTENSIONS for each in section.events if each is not events.Event]
