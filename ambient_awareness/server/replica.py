"""The routes behind `connect()`."""

from starlette.routing import Route

from ambient_awareness.awareness import Awareness


def replica_routes(aware: Awareness) -> list[Route]:
    return []
