"""Channels: the routes that messages come in by, each service's format, and sending replies."""
