"""The loop over HTTP, as an app to serve or mount."""

from ambient_awareness.config.extras import needs_extra

with needs_extra("server"):
    from ambient_awareness.service.http.app import create_app

__all__ = ["create_app"]
