"""The interface of a muon network, or of a mean of several: from raw hits to pT."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from keras import ops

from hepnets.core.errors import InputError
from hepnets.export.onnx.interface import BATCH, TEST_ROWS, Input, Interface, Output
from hepnets.muons import Tracks, simulate, tracks
from hepnets.muons.models.fusion import MeanOfNetworks
from hepnets.muons.models.network import Network
from hepnets.muons.tracks import CSC_SLOTS, FIELDS, MASK, MISSING_HIT, SLOTS

_UNITS = {
    "phi": f"1/{tracks.PHI_UNITS_PER_DEGREE} degree, "
    f"from {tracks.PHI_ORIGIN_DEGREES:g} degrees in the sector",
    "theta": f"{tracks.THETA_DEGREES_PER_UNIT} degree, from {tracks.THETA_ORIGIN_DEGREES} degrees",
    "bend": "hardware units",
    "time": "bunch crossings",
    "ring": "1 to 4",
    "front": "1 front, 0 rear",
    "mask": "0 hit, 1 none",
}
# A raw file holds the words themselves.
_FROM_THE_TABLE = {
    "phi": [f"round({tracks.PHI_UNITS_PER_DEGREE} * Phi)"],
    "theta": [f"round(Theta / {tracks.THETA_DEGREES_PER_UNIT})"],
}
_ROAD = {"straightness": "0 to 8, 4 the straightest", "zone": "0 to 6", "phi": "32 units of phi"}
_UNSEEN = "NaN for a station combination that training never saw"
_OUTPUTS = {
    "pt": Output(f"the transverse momentum; {_UNSEEN}", "GeV"),
    "pt_low": Output(f"the lower end of the central 68% interval; {_UNSEEN}", "GeV"),
    "pt_high": Output(f"the upper end of the central 68% interval; {_UNSEEN}", "GeV"),
    "charge": Output(f"-1 or 1; {_UNSEEN}", "e"),
}


def muon_interface(predictor: Network | MeanOfNetworks, sample: Any) -> Interface:
    sample = _test_tracks() if sample is None else sample
    if not isinstance(sample, Tracks) or not len(sample):
        raise InputError("the examples for a muon model must be Tracks, and at least one")
    networks = [predictor] if isinstance(predictor, Network) else predictor.members.values()
    models = [network.model for network in networks]
    slots = models[0].input["hits"].shape[1]
    expected = predictor.predict(sample)
    outputs = {name: output for name, output in _OUTPUTS.items() if name in expected}

    def function(given: dict[str, Any]) -> Sequence[Any]:
        # The readers clear a masked hit, which a trigger may leave full of anything.
        is_missing = ops.cast(given["hits"][..., MASK:], bool)
        given = given | {"hits": ops.where(is_missing, MISSING_HIT, given["hits"])}
        results = [model({name: given[name] for name in model.input}) for model in models]
        return [sum(result[name] for result in results) / len(results) for name in outputs]

    inputs = {
        "hits": Input(
            (BATCH, slots, len(FIELDS)),
            f"the slots {', '.join(SLOTS[:slots])}; where mask is 1 the other fields are ignored",
            [(name, _UNITS[name]) for name in FIELDS],
            {"formulas": _FROM_THE_TABLE},
        )
    }
    examples = {"hits": _with_litter(sample.slot_hits(slots))}
    if any("road" in model.input for model in models):
        inputs["road"] = Input((BATCH, len(_ROAD)), "the track's road", [*_ROAD.items()])
        examples["road"] = sample.road
    name = models[0].name if len(models) == 1 else "fusion-decision"
    return Interface(name, inputs, outputs, function, examples, expected)


def _test_tracks() -> Tracks:
    """Simulated tracks. The first are put together from their hits, in every combination."""
    sample = simulate(TEST_ROWS, seed=0)
    for slot in range(len(CSC_SLOTS)):
        hits = sample.hits[:, slot]
        has_hit = np.arange(2 ** len(CSC_SLOTS))[:, None] >> slot & 1
        hits[: len(has_hit)] = np.where(has_hit, hits[hits[:, MASK].argmin()], MISSING_HIT)
    return sample


def _with_litter(hits: np.ndarray) -> np.ndarray:
    """Every other track has NaN in its masked hits, as in the raw format."""
    hits = hits.copy()
    hits[1::2, :, :MASK][hits[1::2, :, MASK] == 1] = np.nan
    return hits
