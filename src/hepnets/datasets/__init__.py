"""The published quark and gluon samples, with the loaders and the cache of EnergyFlow."""

from hepnets.datasets import qg_jets, qg_nsubs

__all__ = ["qg_jets", "qg_nsubs"]
