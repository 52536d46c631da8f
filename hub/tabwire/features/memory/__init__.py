"""What bots know: training, recall, and reading the web."""
