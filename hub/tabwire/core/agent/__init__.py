"""The model loop: what a model is offered and told, and what becomes of its replies."""
