"""A project: its files, repository, tests and tasks."""
