"""Jets: reading, simulating and tagging them."""

from hepnets.jets.generator import DEMO_SAMPLE, generate
from hepnets.jets.jets import Jets
from hepnets.jets.readers import read, stream

__all__ = ["DEMO_SAMPLE", "Jets", "generate", "read", "stream"]
