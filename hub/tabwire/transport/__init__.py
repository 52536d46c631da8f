"""The ways in. Each parses a request, authenticates and admits it, and calls the core."""
