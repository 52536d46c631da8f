"""Which tabs and apps are open, and who may pair with them. Nothing here does I/O."""
