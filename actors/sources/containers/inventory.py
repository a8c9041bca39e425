"""Which containers there are. Events say where to look, and a listing catches what they missed."""

from collections import Counter, deque
from collections.abc import Callable
from typing import Any

from ambient_awareness.actors.sources.containers.container import Container
from ambient_awareness.actors.sources.containers.engine import Engine, EngineError
from ambient_awareness.state.durations import HOUR

_READ_AGAIN = 20  # With each listing, which shows neither a quick restart nor a new limit.
Labels = dict[str, str]


class Inventory:
    def __init__(self, is_ours: Callable[[Labels], bool]) -> None:
        self.containers: dict[str, Container] = {}
        self.due: set[str] = set()  # To be inspected.
        self.unreadable: set[str] = set()  # What we last knew of each still stands.
        self._is_ours = is_ours
        self._heard: deque[Any] = deque(maxlen=10_000)
        self._names: dict[tuple[str, str], str] = {}
        self._is_first = True

    def hear(self, event: Any) -> bool:
        """On the stream's thread. Whether it matters: Podman tells of each check that passes."""
        known = self.containers.get(event["Actor"]["ID"])
        if known and known.health == event.get("HealthStatus") == "healthy":
            return False
        self._heard.append(event)
        return True

    def compare(self, listing: list[dict[str, Any]], unhealthy: set[str]) -> None:
        listed = {e["Id"]: e["State"] for e in listing if self._is_ours(e["Labels"] or {})}
        known = {id: each for id, each in self.containers.items() if each.status != "removed"}
        self.due |= (listed.keys() ^ known.keys()) | self.unreadable
        self.due.update(sorted(known, key=lambda id: known[id].read_at)[:_READ_AGAIN])
        for id, each in known.items():
            is_ill = id in unhealthy or (each.is_up and each.health in ("starting", "unhealthy"))
            if is_ill or each.status != listed.get(id):
                self.due.add(id)

    def refresh(self, engine: Engine, now: float, is_stopped: Callable[[], bool]) -> bool:
        """Inspects those that are due, and says whether there were any."""
        heard: dict[str, list[tuple[str, Labels]]] = {}
        while self._heard:
            actor = (event := self._heard.popleft())["Actor"]
            if actor["ID"] in self.containers or self._is_ours(actor["Attributes"]):
                heard.setdefault(actor["ID"], []).append((event["Action"], actor["Attributes"]))
        self.due |= heard.keys()
        for id in (due := list(self.due)):
            if is_stopped():
                break
            each = self.containers.get(id) or Container(id)
            for action, attributes in heard.get(id, ()):
                each.hear(action, attributes, now)
            self.due.discard(id)
            try:
                found = engine.inspect(id)
            except EngineError:
                self.unreadable.add(id)
                continue
            self.unreadable.discard(id)
            if found:
                each.update(found, now, self._is_first)
                self.containers[id] = each
            elif each.status != "removed":
                if each.is_up:
                    each.changed_at = each.finished = now
                each.status = "removed"
        self._is_first = False
        return bool(due)

    def services(self, now: float) -> dict[str, list[Container]]:
        """The replicas under each name, the oldest first. A name stays while its service does."""
        groups: dict[tuple[str, str], list[Container]] = {}
        for each in sorted(self.containers.values(), key=lambda each: -each.created):
            key = each.project, each.service or each.name
            is_missed = each.is_service and each.has_run and now - each.changed_at < HOUR
            if each.status != "removed" or (is_missed and key not in groups):
                groups.setdefault(key, []).insert(0, each)
            else:
                del self.containers[each.id]
        uses = Counter(name for _, name in groups)
        self._names = {
            key: self._names.get(key) or ("/".join(key).lstrip("/") if uses[key[1]] > 1 else key[1])
            for key in groups
        }
        named: dict[str, list[Container]] = {}
        for key, replicas in groups.items():
            if any(each.status != "removed" for each in replicas):
                replicas = [each for each in replicas if each.status != "removed"]
            named.setdefault(self._names[key], []).extend(replicas)
        return named
