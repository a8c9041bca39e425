"""A host's event, and sections that count it, so that a loss or a repeat shows."""

from ambient_awareness import Section, events


class Sale(events.Event):
    user: str
    code: str = ""


def _count(count, event):
    return count + 1


def _line(count, now):
    return f"{count} so far" if count else None


BOUGHT = Section("Bought", [Sale], 0, _count, _line, per_user=True)
SOLD = Section("Sold", [Sale], 0, _count, _line, per_user=False)
COUNTERS = [BOUGHT, SOLD]


def leads(replica):
    return replica.engine.wiring.leads()
