"""Layers for unordered sets of particles."""
