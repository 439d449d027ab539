"""How the work runs on JAX, and every use of the internals of Keras or JAX."""
