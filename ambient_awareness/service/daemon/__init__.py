"""A project's background process, which keeps its hooks quick."""
