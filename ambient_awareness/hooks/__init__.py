"""The hook's process, an adapter for each coding agent, and `ambient setup`."""
