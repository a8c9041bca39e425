"""Users and their agents: presence, words, plans, and the host's own sections."""
