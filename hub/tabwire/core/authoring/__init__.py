"""What the Studio does for a bot's author."""
