"""How a reader of a working tree or a repository declines."""


class Unreadable(Exception):
    """The repository cannot be read. The message says why."""


class NeedsGit(Exception):
    """The direct reader leaves this repository to git. The message says why."""
