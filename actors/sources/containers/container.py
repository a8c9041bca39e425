"""One container: what the engine last said of it, and what we have seen happen to it."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from ambient_awareness.actors.sources.changes import settings

COMPOSE = "com.docker.compose."
LOOP_WINDOW = 600  # Seconds for which a crash counts toward a loop.
_UNNAMED = re.compile(r"[0-9a-f]{64}")  # Such a volume is another in each container.
_BRIEF_RUN = 10  # After a longer one, an exit with 0 is a worker that renews itself.


def _seconds(stamp: str) -> float:
    """The engine writes "never" as the year 1."""
    return max(0.0, datetime.fromisoformat(stamp).timestamp())


@dataclass
class Container:
    """`created`, `started` and `finished` are by the engine's clock, and other times by ours."""

    id: str
    status: str = ""  # The engine's, or "removed".
    changed_at: float = 0  # When it last started or stopped.
    read_at: float = 0
    started: float = 0
    restarts: int = 0
    has_run: bool = False  # While we watched.
    is_inherited: bool = False  # This run began before we watched.
    exit: int | None = None  # The engine forgets the code and its cause at the next start.
    is_oom: bool = False
    oom_at: float = 0
    signalled_at: float = 0
    crashes: list[float] = field(default_factory=list)

    def hear(self, action: str, attributes: dict[str, str], at: float) -> None:
        if action == "oom":
            self.oom_at, self.is_oom = at, True
        elif action == "start":
            self.signalled_at = 0
        elif action in ("die", "died"):
            self.exit = int(attributes.get("exitCode") or attributes.get("containerExitCode") or 0)
            self.is_oom = at - self.oom_at < _BRIEF_RUN
        elif action in ("kill", "stop") and attributes.get("signal") not in ("1", "10", "12"):
            self.signalled_at = at  # Those three ask for a reload.

    def update(self, found: dict[str, Any], now: float, is_first: bool) -> None:
        self._read_names(found)
        self._read_settings(found)
        self._read_state(found, now, is_first)

    def _read_state(self, found: dict[str, Any], now: float, is_first: bool) -> None:
        state = found["State"]
        started, self.finished = _seconds(state["StartedAt"]), _seconds(state["FinishedAt"])
        # Podman has more words than Docker, for the moments between these.
        words = {"stopping": "running", "stopped": "exited", "initialized": "created"}
        status = words.get(state["Status"], state["Status"])
        if status != "running" and self.finished:
            self.exit, self.is_oom = state["ExitCode"], self.is_oom or state["OOMKilled"]
        if again := max(0, found["RestartCount"] - self.restarts):
            if is_first:
                self.crashes = [self.finished] * min(again, 2)  # Only the last has a time.
            elif self.exit != 0 or not self.started or self.finished - self.started < _BRIEF_RUN:
                self.crashes += [now] * min(again, 100)
        self.crashes = [at for at in self.crashes if now - at < LOOP_WINDOW]
        if (status, started) != (self.status, self.started):
            self.changed_at = min(now, max(started, self.finished)) if is_first else now
        if started != self.started:
            self.is_inherited = is_first
            self.signalled_at = 0 if status == "running" else self.signalled_at
        self.has_run |= status == "running" or bool(started and not is_first)
        self.status, self.started, self.read_at = status, started, now
        self.restarts, self.error = found["RestartCount"], state.get("Error")
        health = state.get("Health") or {}
        self.health, self.checks = health.get("Status"), health.get("Log") or []

    def _read_names(self, found: dict[str, Any]) -> None:
        self.name, self.created = found["Name"].lstrip("/"), _seconds(found["Created"])
        self.image = found["Config"]["Image"]
        self.image_id = found["Image"].removeprefix("sha256:")[:12]
        self.repository, _ = settings.split_image(self.image)
        labels = found["Config"].get("Labels") or {}
        is_task = labels.get(f"{COMPOSE}oneoff") == "True"
        service = labels.get(f"{COMPOSE}service") or labels.get("com.docker.swarm.service.name")
        self.service = None if is_task else service
        self.project = labels.get(f"{COMPOSE}project", "") if self.service else ""

    def _read_settings(self, found: dict[str, Any]) -> None:
        host = found["HostConfig"]
        self.is_tty, self.policy = found["Config"]["Tty"], host["RestartPolicy"]["Name"] or "no"
        self.has_ports = bool(host.get("PortBindings"))
        bound = (found["NetworkSettings"].get("Ports") or {}).values()
        self.ports = {int(each["HostPort"]) for some in bound for each in some or ()}
        self.memory_limit = f"{host['Memory'] / 2**20:.0f} MiB" if host.get("Memory") else None
        quota = (host.get("CpuQuota") or 0) / (host.get("CpuPeriod") or 100_000)
        cores = (host.get("NanoCpus") or 0) / 1e9 or quota
        shown = {
            "memory limit": self.memory_limit,
            "CPU limit": cores > 0 and f"{cores:g}",
            "user": found["Config"].get("User"),
            "root filesystem": host.get("ReadonlyRootfs") and "read-only",
        }
        for mount in sorted(found.get("Mounts") or (), key=lambda each: each["Destination"]):
            source = mount.get("Name") or mount.get("Source") or mount["Type"]
            source = "a volume" if _UNNAMED.fullmatch(source) else source
            shown[f"mount {mount['Destination']}"] = source + " (read-only)" * (not mount["RW"])
        self.settings = {name: settings.public(each) for name, each in shown.items() if each}
        self.settings["command"] = settings.command([found["Path"], *(found["Args"] or ())])
        for name, _, value in sorted(e.partition("=") for e in found["Config"].get("Env") or ()):
            if name != "HOSTNAME":
                self.settings[f"env {name}"] = settings.variable(name, value)

    @property
    def is_up(self) -> bool:
        return self.status == "running"

    @property
    def is_service(self) -> bool:
        return bool(self.service) or self.policy != "no"
