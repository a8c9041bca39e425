"""The test runs that a command and its output show."""
