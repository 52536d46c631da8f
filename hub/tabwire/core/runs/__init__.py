"""The run engine, and the conversations that it has in memory."""
