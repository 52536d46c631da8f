"""An outside agent as a model, over AG-UI 1.0."""
