"""Direct calls: those from a page's button, the REST API or MCP, with no chat. Each caller has one conversation."""
