"""What is built on the core. Each folder is one feature, and its `feature.py` says what it adds."""
