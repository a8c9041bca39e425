"""A subscription with no source around it."""

from types import SimpleNamespace

from ambient_awareness.actors.sources.watching import Subscription


def listening(watcher):
    subscription = Subscription(SimpleNamespace(), watcher)
    subscription.take(lambda: None)
    return SimpleNamespace(take=lambda: subscription.take(lambda: None), close=subscription.close)
