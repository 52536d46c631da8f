"""What bots know: training, search, and reading the web."""
