"""What `fit`, `evaluate` and `predict` need: their arguments, checked batches and callbacks."""
