"""What a coding agent's conversation is told at each of its hooks."""
