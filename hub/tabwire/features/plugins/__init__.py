"""Tools from outside the browser: plugins on HTTP APIs, and outside MCP servers."""
