"""Keras layers, written with `keras.ops`. Import each from its own module."""
