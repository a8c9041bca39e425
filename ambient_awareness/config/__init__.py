"""Settings and plug-ins, and reading the files that they come from."""
