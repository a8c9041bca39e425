"""What kind of machine this is. The `project` source reports it for each workspace."""

import math
import os
import platform
import sys
from contextlib import suppress
from pathlib import Path
from zlib import crc32

from ambient_awareness.actors.sources.cgroup import Cgroups
from ambient_awareness.actors.sources.mounts import read_mounts
from ambient_awareness.events.workspace import WorkspaceHost

_PROC = Path("/proc")
_CONTAINER_FILES = ("/.dockerenv", "/run/.containerenv", "/run/systemd/container")
_CONTAINER_VARIABLES = ("container", "KUBERNETES_SERVICE_HOST")


def workspace_host(workspace: str) -> WorkspaceHost:
    return WorkspaceHost(
        workspace=workspace,
        system=_system(),
        cores=_cores(),
        root=hasattr(os, "geteuid") and os.geteuid() == 0,
        container=any(map(os.path.exists, _CONTAINER_FILES))
        or any(map(os.environ.get, _CONTAINER_VARIABLES)),
        machine=this_machine(),
    )


def this_machine() -> str:
    return f"{crc32(os.fsencode(platform.node())):08x}"


def _system() -> str:
    if sys.platform == "darwin":
        return f"macOS {platform.mac_ver()[0]}"
    if sys.platform == "linux":
        with suppress(OSError, ValueError):
            release = platform.freedesktop_os_release()
            name = release["NAME"].removesuffix(" GNU/Linux")
            return f"{name} {release.get('VERSION_ID', '')}".strip()
        return "Linux"
    return f"{platform.system()} {platform.release()}"


def _cores() -> int | None:
    if sys.platform != "linux":
        return os.cpu_count()
    cores = len(os.sched_getaffinity(0))
    with suppress(OSError):
        limits = Cgroups(_PROC, read_mounts(_PROC)).cpu_limits(cores).values()
        return math.ceil(min((each.cores for each in limits), default=cores))
    return cores
