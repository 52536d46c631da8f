"""Objects: typed records in the hub's store, the actions that edit them, and the tools that read them."""
