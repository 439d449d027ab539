"""Muon momentum for the endcap trigger. Importing this package does not import Keras."""

from hepnets.muons.readers import read
from hepnets.muons.tracks import Tracks

__all__ = ["Tracks", "read"]
