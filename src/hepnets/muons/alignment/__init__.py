"""Where the chambers really are: offsets of φ, and their fit to muons of known momentum."""

from hepnets.muons.alignment.offsets import Alignment

__all__ = ["Alignment"]
