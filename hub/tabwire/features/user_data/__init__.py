"""Exporting and erasing all that the hub holds of a user or a tenant, and letting support staff read it."""
