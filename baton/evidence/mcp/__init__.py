"""The client of MCP servers. Only `servers` is quick to import."""
