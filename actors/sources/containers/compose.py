"""The Compose project of the workspaces: its services, and whose a container is. Nothing is run."""

import os
import re
from functools import lru_cache
from io import StringIO
from pathlib import Path
from typing import Any

from dotenv import dotenv_values

from ambient_awareness.actors.sources.containers.container import COMPOSE, Container
from ambient_awareness.actors.sources.worktree.layout import discover, or_none
from ambient_awareness.actors.sources.worktree.safe_open import read_optional
from ambient_awareness.config.extras import needs_extra

_FILES = ("compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml")


class Project:
    """With no `name` and no Compose file there is none, and every container is ours."""

    def __init__(self, name: str | None, workspaces: list[Path]) -> None:
        self.services: list[str] = []  # Those that `compose up` would start.
        self.faults: list[str] = []
        self._name, self._names = name, set[str]()
        self._folders = [each for each in workspaces if self._read(each)]
        self.exists = bool(name or self._folders)
        self._layouts = [e for path in workspaces if (e := or_none(discover, os.fsencode(path)))]

    def _read(self, folder: Path) -> bool:
        if not (main := next((e for name in _FILES if (e := folder / name).is_file()), None)):
            return False
        dotenv = dotenv_values(stream=StringIO(_text(folder / ".env")), interpolate=False)
        settings = {**dotenv, **os.environ}
        active = set((settings.get("COMPOSE_PROFILES") or "").split(","))
        name, profiles = folder.name, dict[str, list[str]]()
        for path in (main, *(main.with_suffix(f".override.{end}") for end in ("yaml", "yml"))):
            try:
                content = _parsed(_text(path)) or {}
                name = content.get("name", name)
                for service, keys in content.get("services", {}).items():
                    profiles.setdefault(str(service), []).extend((keys or {}).get("profiles") or ())
            except (ValueError, AttributeError, TypeError, RecursionError):
                self.faults.append(f"{path.name} cannot be read")
        name = str(settings.get("COMPOSE_PROJECT_NAME") or name)
        self._names.add(re.sub(r"[^a-z0-9_-]", "", name.lower()))
        for service, its in profiles.items():
            if not its or "*" in active or active.intersection(map(str, its)):
                self.services.append(service)
        return True

    def is_ours(self, labels: dict[str, str]) -> bool:
        project, folder = labels.get(f"{COMPOSE}project"), _folder(labels)
        if self._name or not self.exists:
            return not self._name or project == self._name
        is_here = folder and any(folder.is_relative_to(each) for each in self._folders)
        return bool(is_here or project in self._names) and not self._other_worktree(labels)

    def ports(self, running: list[tuple[str, Container]]) -> list[str]:
        """A remark, if any are published."""
        found: dict[str, set[int]] = {}
        for name, each in running:
            if self.exists and each.ports:
                found.setdefault(name, set()).update(each.ports)
        return [_with_ports(found)] if found else []

    def of_other_worktrees(self, listing: list[dict[str, Any]]) -> list[str]:
        """A remark for each, as its servers answer with other code."""
        found: dict[str, dict[str, set[int]]] = {}
        for each in listing:
            labels = each["Labels"] or {}
            if each["State"] == "running" and (folder := self._other_worktree(labels)):
                name = labels.get(f"{COMPOSE}service", "")
                ports = filter(None, (port.get("PublicPort") for port in each["Ports"] or ()))
                found.setdefault(folder, {}).setdefault(name, set()).update(ports)
        return [f"{_with_ports(found[e])} from another worktree, {e}" for e in sorted(found)]

    def _other_worktree(self, labels: dict[str, str]) -> str | None:
        """Its folder, if the container was started from another worktree of our repository."""
        folder = _folder(labels) if self.exists else None
        if folder and (theirs := or_none(discover, os.fsencode(folder))):
            ours = [each.root for each in self._layouts if each.common_dir == theirs.common_dir]
            if ours and theirs.root not in ours:
                return os.fsdecode(theirs.root)
        return None


def _with_ports(ports: dict[str, set[int]]) -> str:
    return ", ".join(" :".join([e, *map(str, sorted(ports[e])[:4])]) for e in sorted(ports))


def _folder(labels: dict[str, str]) -> Path | None:
    given = labels.get(f"{COMPOSE}project.working_dir")
    return Path(os.path.realpath(given)) if given else None


def _text(path: Path) -> str:
    return read_optional(os.fsencode(path)).decode(errors="replace")


@lru_cache(maxsize=16)
def _parsed(text: str) -> Any:
    with needs_extra("docker"):
        import yaml

    try:
        return yaml.safe_load(re.sub(r"!(reset|override)\b", "", text))  # Compose's own tags.
    except yaml.YAMLError:
        raise ValueError from None
