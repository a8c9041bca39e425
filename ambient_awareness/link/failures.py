"""How a server or a daemon fails to answer. One that refuses a request raises `ValueError`."""

PROBE_WAIT = 2.0  # Seconds in which one that is well answers a request that does nothing.


class Absent(Exception):
    """It has not taken the request, and never will. A message is for the user."""


class Unconfirmed(OSError):
    """It was given the request, and may have acted on it."""
