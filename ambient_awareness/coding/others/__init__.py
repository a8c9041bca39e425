"""The other conversations and worktrees of a repository."""
