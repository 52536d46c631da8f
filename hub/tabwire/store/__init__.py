"""The database layer: SQL tables and queries, the same on SQLite and PostgreSQL."""
