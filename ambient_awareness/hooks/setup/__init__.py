"""`ambient setup`: registering the hooks and the MCP server with each coding agent."""
