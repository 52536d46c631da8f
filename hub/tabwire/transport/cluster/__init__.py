"""Several nodes as one hub.

A node subscribes to the users whose sockets, conversations or requests it has, and mirrors their tabs that are on other
nodes, so the code that pairs and relays cannot tell where a tab's socket is. A conversation is held by one node at a
time, under a lease, and requests about it are passed to that node.
"""
