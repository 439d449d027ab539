"""Layers for unordered sets of particles."""

from hepnets.layers.sets.centring import CentredParticles
from hepnets.layers.sets.particles import pack

__all__ = ["CentredParticles", "pack"]
