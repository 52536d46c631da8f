"""A conversation: its append-only event log, and the state that the log reduces to."""
