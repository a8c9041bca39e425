"""The loop over HTTP."""

from ambient_awareness.extras import needs_extra

with needs_extra("server"):
    from ambient_awareness.server.app import create_app

__all__ = ["create_app"]
