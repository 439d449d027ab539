"""Muon momentum for the endcap trigger. Importing this package does not import Keras."""

from hepnets.muons.readers import read, stream
from hepnets.muons.simulator.gun import simulate
from hepnets.muons.tracks import Tracks
from hepnets.muons.writers import simulate_to_file, write

__all__ = ["Tracks", "read", "simulate", "simulate_to_file", "stream", "write"]
