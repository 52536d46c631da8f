"""The REST API. Each module of `routes` has a `router`."""
