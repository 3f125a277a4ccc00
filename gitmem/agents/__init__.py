"""The doors that agents use: hooks, and the MCP server."""
