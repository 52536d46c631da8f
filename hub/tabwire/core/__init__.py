"""What every hub has: conversations, the run engine, the gate, apps and the model loop. It imports no feature."""
