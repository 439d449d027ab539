"""Weights that give every class the same pT spectrum, so that a tagger cannot learn pT."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hepnets.errors import InputError
from hepnets.jets.features import observables
from hepnets.jets.jets import Jets
from hepnets.jets.metrics.truth import labels_of, weights_of
from hepnets.jets.taggers.columns import reduced
from hepnets.training.streams import Stream, stored

_MOST_JETS = 2_000_000
_MOST_BINS = 50
_JETS_PER_BIN = 100  # of the smallest class, on average


@dataclass(frozen=True)
class CommonSpectrum:
    """The harmonic mean of the classes' spectra, which costs the least statistical power.

    Each class keeps its total weight. Where a class has no jets, the others get weight zero.
    """

    class_names: tuple[str, ...]
    edges_gev: np.ndarray  # (bins − 1,) the first and last bin are open
    factors: np.ndarray  # (classes, bins)

    @classmethod
    def of(cls, jets: Jets | Stream[Jets]) -> Self:
        train = stored(jets).derived(_with_pt_alone).sample(_MOST_JETS)
        pt_gev, labels = train.jet_features["pt_gev"].astype(np.float64), labels_of(train)
        present, sizes = np.unique(labels, return_counts=True)
        bins = int(np.clip(sizes.min() // _JETS_PER_BIN, 2, _MOST_BINS))
        # Edges where a class begins or ends keep a bin from reaching beyond the overlap.
        low = max(pt_gev[labels == label].min() for label in present)
        high = min(pt_gev[labels == label].max() for label in present)
        shared = pt_gev[(pt_gev >= low) & (pt_gev <= high)]
        if len(shared) == 0:
            raise InputError("reweight_pt: the pT spectra of the classes do not overlap")
        edges = np.quantile(shared, np.linspace(0, 1, bins + 1))
        edges[-1] = np.nextafter(high, np.inf)
        place = np.searchsorted(edges, pt_gev, side="right")
        spectra = np.zeros((len(train.class_names), bins + 2))
        np.add.at(spectra, (labels, place), weights_of(train))
        spectra = spectra[present] / spectra[present].sum(axis=1, keepdims=True)
        filled = (spectra > 0).all(axis=0)
        if not filled.any():
            raise InputError("reweight_pt: no pT bin has positive weight in every class")
        common = 1 / (1 / spectra[:, filled]).sum(axis=0)
        factors = np.zeros((len(train.class_names), bins + 2))
        factors[np.ix_(present, filled)] = common / common.sum() / spectra[:, filled]
        return cls(train.class_names, edges, factors)

    def weights(self, jets: Jets) -> np.ndarray:
        """The jets' own weights, times the factor for their class and pT."""
        pt_gev = observables(jets, ("pt_gev",))["pt_gev"].astype(np.float64)
        place = np.searchsorted(self.edges_gev, pt_gev, side="right")
        return weights_of(jets) * self.factors[jets.with_classes(self.class_names).labels, place]


def _with_pt_alone(jets: Jets) -> Jets:
    return reduced(jets, **observables(jets, ("pt_gev",)))
