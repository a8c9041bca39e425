"""`connect()`: many processes sharing the loop of one `ambient serve`."""

from ambient_awareness.actors.status import ClientStatus
from ambient_awareness.api.client.client import Client, connect
from ambient_awareness.api.client.transport import ServerError

__all__ = ["Client", "ClientStatus", "ServerError", "connect"]
