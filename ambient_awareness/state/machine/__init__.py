"""The machine, its processes and the services on it."""
