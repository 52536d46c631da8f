"""Heavy work: it runs off the event loop, people take turns at it, and each has a bound on it."""
