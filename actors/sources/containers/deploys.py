"""What differs between a service's newest container and the one before it."""

from collections.abc import Iterator
from copy import copy

from ambient_awareness.actors.sources.changes import settings
from ambient_awareness.actors.sources.containers.container import Container
from ambient_awareness.actors.sources.containers.troubles import GRACE
from ambient_awareness.events import Change

_MOST_REMEMBERED = 2000


class Deploys:
    def __init__(self) -> None:
        self._latest: dict[str, Container] = {}  # It outlives `compose down`.
        self._counts: dict[str, int] = {}

    def changes(self, name: str, replicas: list[Container], now: float) -> Iterator[Change]:
        """`replicas` has the oldest first."""
        old, new = self._latest.pop(name, replicas[0]), replicas[-1]
        self._latest[name] = copy(new)
        if new.created >= old.created or new.image_id != old.image_id:
            at = new.created if new.created > old.created else now
            yield from settings.changes(name, _settings(old, new), _settings(new, old), at)
        yield from self._scaling(name, replicas, now)
        if len(self._latest) > _MOST_REMEMBERED:
            del self._latest[oldest := next(iter(self._latest))]
            self._counts.pop(oldest, None)

    def _scaling(self, name: str, replicas: list[Container], now: float) -> Iterator[Change]:
        newest, count = replicas[-1], sum(each.status != "removed" for each in replicas)
        # In the middle of a rolling replacement there are more for a moment.
        is_settled = all(
            each.image_id == newest.image_id and now - each.changed_at >= GRACE for each in replicas
        )
        if count and (before := self._counts.setdefault(name, count)) != count and is_settled:
            self._counts[name], at = count, newest.created if count > before else now
            yield Change(what=f"{name} replicas", old=str(before), new=str(count), at=at)


def _settings(each: Container, other: Container) -> settings.Settings:
    """With its image, and the id of that where the name cannot tell the two apart."""
    image = each.image
    if image == other.image:
        image = f"{':'.join(settings.split_image(image))} ({each.image_id})"
    return {"image": settings.public(image), **each.settings}
