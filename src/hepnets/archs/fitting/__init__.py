"""What `fit`, `evaluate` and `predict` need: checked data in batches, and callbacks."""
