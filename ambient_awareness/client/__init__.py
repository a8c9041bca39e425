"""`connect()`: many processes sharing the loop of one `ambient serve`."""

from ambient_awareness.client.client import Client, connect
from ambient_awareness.client.transport import ServerError
from ambient_awareness.status import ClientStatus

__all__ = ["Client", "ClientStatus", "ServerError", "connect"]
