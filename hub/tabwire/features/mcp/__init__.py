"""The hub as an MCP server. Only `server`, `endpoint` and `bridge` import the `mcp` package, which is slow to load."""
