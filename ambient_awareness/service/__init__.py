"""One table of operations, served over HTTP, the daemon's socket, MCP and a local pass."""
