"""Users, what each may do, and their console sessions and MCP tokens."""
