"""Layers for unordered sets of particles, which take padded jets: (jets, slots, features).

They are built on `pack(features, real).pool(function)`, a sum over each jet's real particles.
A layer of your own that calls it is scheduled and compiled just as they are.
"""

from hepnets.layers.scaling import ParticleCodes
from hepnets.layers.sets.flow_sum import FlowSum
from hepnets.layers.sets.geometry import CentredParticles, JetCore, JetScale, RandomOrientation
from hepnets.layers.sets.particle_sum import ParticleSum, ParticleWeights
from hepnets.layers.sets.particles import Particles, pack

__all__ = [
    "CentredParticles",
    "FlowSum",
    "JetCore",
    "JetScale",
    "ParticleCodes",
    "ParticleSum",
    "ParticleWeights",
    "Particles",
    "RandomOrientation",
    "pack",
]
