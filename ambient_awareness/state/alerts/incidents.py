"""Incidents: alerts that began together, and so are likely to be one outage."""

from collections.abc import Iterable

from ambient_awareness.state.alerts.problems import Alert

TOGETHER = 120  # Seconds from an incident's first alert, so that a trickle cannot prolong it.
CALM = 300  # Seconds between messages on one incident, as Alertmanager's `group_interval`.


def start_of(alert: Alert) -> float:
    """By its reporter's word, but no later than we heard of it: that clock may be ahead."""
    return min(alert.began or alert.since, alert.since)


def incidents(alerts: Iterable[Alert]) -> list[list[Alert]]:
    """The earliest first, and so is each. One user's alerts are never grouped with another's."""
    groups: list[list[Alert]] = []
    latest: dict[str | None, list[Alert]] = {}
    for alert in sorted(alerts, key=lambda each: (start_of(each), each.id, each.key)):
        group = latest.get(alert.user)
        if group is None or start_of(alert) - start_of(group[0]) > TOGETHER:
            group = latest[alert.user] = []
            groups.append(group)
        group.append(alert)
    return groups
