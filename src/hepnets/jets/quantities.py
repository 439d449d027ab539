"""The quantities that a run compares with its training jets, to notice other units or shifts."""

from collections.abc import Collection, Iterator

import numpy as np

from hepnets.jets.arrays import SPECTATOR, collection_of
from hepnets.jets.features import OBSERVABLES, centred, observables
from hepnets.jets.jets import Jets
from hepnets.training.protocols import Quantity

# Low enough to catch cm for mm, since a mean over a jet's particles varies far less than that.
_FEATURE_FACTOR = 6


def quantities(jets: Jets, needs: Collection[str]) -> Iterator[Quantity]:
    """The momenta and the needed features. Angles are from the axis, as jets may come centred."""
    offsets = jets.offsets
    yield Quantity("particle pT [GeV]", jets.pt_gev, offsets, is_universal=True)
    yield Quantity("particle ΔR from the axis", np.hypot(*centred(jets)[1:]), offsets)
    for name in filter(needs.__contains__, jets.particle_features):
        values = jets.particle_features[name]
        yield Quantity(f"particle feature {name}", values, offsets, _FEATURE_FACTOR)
    for name in filter(needs.__contains__, jets.collection_features):
        values, own = jets.collection_features[name], jets.collection_offsets[collection_of(name)]
        yield Quantity(f"feature {name}", values, own, _FEATURE_FACTOR)
    for name in filter(needs.__contains__, jets.jet_features):
        yield Quantity(f"jet feature {name}", jets.jet_features[name])
    for name, values in jets.spectators.items():
        if SPECTATOR + name in needs and name not in OBSERVABLES:
            yield Quantity(SPECTATOR + name, values)
    yield Quantity("particles in a jet", jets.counts, unit_factor=None)
    shapes = observables(jets, ("pt_gev", "mass_gev"))
    yield Quantity("jet pT [GeV]", shapes["pt_gev"], unit_factor=None)
    yield Quantity("jet mass [GeV]", shapes["mass_gev"], unit_factor=None)
