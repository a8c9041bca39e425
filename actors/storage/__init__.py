"""What is written to disk, off the turn path: the store and recordings."""
