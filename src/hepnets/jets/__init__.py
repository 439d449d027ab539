"""Jets: reading, simulating and tagging them."""

from hepnets.jets.jets import Jets
from hepnets.jets.readers import read

__all__ = ["Jets", "read"]
