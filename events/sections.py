"""What the loop finds out about a host's section."""

from ambient_awareness.events.base import Internal
from ambient_awareness.events.fields import Name


class SectionStuck(Internal):
    """A function of a host's section has not returned, and is not called until it has."""

    section: Name
    function: Name
    stuck: bool = True  # False once it has returned.
