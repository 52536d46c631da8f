"""The apps in people's tabs: what they declare, and relaying calls to them."""
