"""A tagger's inputs, as a run watches them for other units and for shifts."""

from collections.abc import Collection, Iterator

import numpy as np

from hepnets.jets.features import centred, observables
from hepnets.jets.jets import Jets
from hepnets.training.protocols import Quantity

# Centimetres are ten millimetres, and a mean over a jet's particles varies far less than that.
_FEATURE_FACTOR = 6


def quantities(jets: Jets, needs: Collection[str]) -> Iterator[Quantity]:
    """Positions are taken from the jet's axis, since jets may come centred already."""
    offsets = jets.offsets
    yield Quantity("particle pT [GeV]", jets.pt_gev, offsets, is_universal=True)
    yield Quantity("particle ΔR from the axis", np.hypot(*centred(jets)[1:]), offsets)
    for name in filter(needs.__contains__, jets.particle_features):
        values = jets.particle_features[name]
        yield Quantity(f"particle feature {name}", values, offsets, _FEATURE_FACTOR)
    for name in filter(needs.__contains__, jets.jet_features):
        yield Quantity(f"jet feature {name}", jets.jet_features[name])
    yield Quantity("particles in a jet", jets.counts, unit_factor=None)
    shapes = observables(jets, ("pt_gev", "mass_gev"))
    yield Quantity("jet pT [GeV]", shapes["pt_gev"], unit_factor=None)
    yield Quantity("jet mass [GeV]", shapes["mass_gev"], unit_factor=None)
