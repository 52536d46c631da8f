"""States: which tools a bot may use at each point of a conversation, and the chat log for programs."""
