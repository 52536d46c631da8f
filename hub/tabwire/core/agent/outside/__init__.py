"""An outside agent as a bot's brain: its runs, its own calls and its interrupts."""
