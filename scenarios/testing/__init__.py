"""The testing kit, which hosts import from `ambient_awareness.testing`."""
