"""How a reader of a working tree or a repository declines."""


class Unreadable(Exception):
    """The repository or the workspace cannot be read. The message says why."""


class NeedsGit(Exception):
    """Only git itself can read this. The message says why."""
