"""Finding who answers for a store, and asking it. Hooks import this, so its imports are light."""
