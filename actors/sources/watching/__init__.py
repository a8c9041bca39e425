"""File notifications say what to look at again; paced full passes catch what they miss."""

from ambient_awareness.actors.sources.watching.pacer import Pacer
from ambient_awareness.actors.sources.watching.subscription import Subscription
from ambient_awareness.actors.sources.watching.watcher import Watcher

__all__ = ["Pacer", "Subscription", "Watcher"]
