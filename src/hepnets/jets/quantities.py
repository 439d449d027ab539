"""A tagger's inputs, as a run watches them for other units and for shifts."""

from collections.abc import Collection

import numpy as np

from hepnets.jets.features import centred, observables
from hepnets.jets.jets import Jets
from hepnets.training.protocols import Quantity

# Centimetres are ten millimetres, and a mean over a jet's particles varies far less than that.
_FEATURE_FACTOR = 6


def quantities(jets: Jets, needs: Collection[str]) -> dict[str, Quantity]:
    """Positions are taken from the jet's axis, since jets may come centred already."""
    offsets, (_, dy, dphi) = jets.offsets, centred(jets)
    shapes = observables(jets, ("pt_gev", "mass_gev"))
    return {
        "particle pT [GeV]": Quantity(jets.pt_gev, offsets, is_universal=True),
        "particle ΔR from the axis": Quantity(np.hypot(dy, dphi), offsets),
        "particles in a jet": Quantity(jets.counts, unit_factor=None),
        "jet pT [GeV]": Quantity(shapes["pt_gev"], unit_factor=None),
        "jet mass [GeV]": Quantity(shapes["mass_gev"], unit_factor=None),
        **{
            f"particle feature {name}": Quantity(values, offsets, _FEATURE_FACTOR)
            for name, values in jets.particle_features.items()
            if name in needs
        },
        **{
            f"jet feature {name}": Quantity(values)
            for name, values in jets.jet_features.items()
            if name in needs
        },
    }
