"""File notifications say what to look at again; paced full passes catch what they miss."""

from ambient_awareness.actors.sources.watching.source import WatchedSource
from ambient_awareness.actors.sources.watching.watcher import Subscription, Watcher

__all__ = ["Subscription", "WatchedSource", "Watcher"]
