"""Several nodes as one hub.

Every node mirrors the tabs of every other, so the code that pairs and relays cannot tell where a tab's socket is. A
conversation is held by one node at a time, under a lease, and requests about it are passed to that node.
"""
