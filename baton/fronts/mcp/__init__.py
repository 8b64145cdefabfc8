"""Baton as an MCP server, on stdio and at `/mcp`. The caller is a model, so no tool decides or sends."""
