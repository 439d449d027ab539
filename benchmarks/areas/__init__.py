"""What is measured: each module's `rows(inputs)` gives one table."""
