"""What differs between a service's newest container and the one before it."""

from collections.abc import Iterator
from copy import copy
from itertools import zip_longest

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
            yield from _differences(
                name, old, new, new.created if new.created > old.created else now
            )
        # In the middle of a rolling replacement there are more for a moment.
        is_settled = all(
            e.image_id == new.image_id and now - e.changed_at >= GRACE for e in replicas
        )
        count = sum(each.status != "removed" for each in replicas)
        if count and (before := self._counts.setdefault(name, count)) != count and is_settled:
            self._counts[name], at = count, new.created if count > before else now
            yield Change(what=f"{name} replicas", old=str(before), new=str(count), at=at)
        if len(self._latest) > _MOST_REMEMBERED:
            del self._latest[oldest := next(iter(self._latest))]
            self._counts.pop(oldest, None)


def _differences(name: str, old: Container, new: Container, at: float) -> Iterator[Change]:
    values: dict[str, tuple[str | None, str | None]] = {}
    if old.image != new.image or old.image_id != new.image_id:
        first, second = (
            each.image.removeprefix(each.repository).lstrip(":@") or "latest"
            if old.repository == new.repository
            else each.image
            for each in (old, new)
        )
        if first == second:
            first, second = f"{first} ({old.image_id})", f"{second} ({new.image_id})"
        values["image"] = first, second
    values |= {key: (value, new.settings[key]) for key, value in old.settings.items()}
    words, others = (str(each).split(" ") for each in values["command"])
    # A briefing has room only for the start of each, so that must be where they differ.
    same = next((n for n, (a, b) in enumerate(zip_longest(words, others)) if a != b), 0) - 1
    if same > 1:
        values["command"] = " ".join(["…", *words[same:]]), " ".join(["…", *others[same:]])
    hidden = []
    for key in sorted({key for key, _ in old.environment.items() ^ new.environment.items()}):
        was, now = old.environment.get(key), new.environment.get(key)
        if not (isinstance(was, int) or isinstance(now, int)):
            values[key] = was, now
        else:
            hidden.append(
                f"{key} {'added' if was is None else 'removed' if now is None else 'changed'}"
            )
    for what, (before, after) in values.items():
        if before != after:
            yield Change(what=f"{name} {what}", old=before, new=after, at=at)
    if hidden:
        yield Change(what=f"{name} environment: {', '.join(hidden)}", at=at)
