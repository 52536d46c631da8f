"""What a person or a program does: chatting, calling a command, deciding on a card."""
