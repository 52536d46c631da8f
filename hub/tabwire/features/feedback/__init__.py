"""What people think of a bot's replies, and how often they turn down its calls."""
