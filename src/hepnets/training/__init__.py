"""What every model and task shares: protocols, splits, batches, fitting and inference."""
