"""CMS's pT word, and the table that gives it from a network's log₂ pT."""

from typing import Any

import numpy as np

from hepnets.export.firmware.words import Word
from hepnets.muons.judging import trigger

PT = Word(
    "pt", 9, False, "(word - 1) × 0.5 GeV, saturating; 0 for stations that training never saw"
)
STEP_GEV = 0.5
RANGE_GEV = (1, (PT.highest - 1) * STEP_GEV)
CELLS_IN_AN_OCTAVE = 64
_CELLS = 8 * CELLS_IN_AN_OCTAVE

# A cut must keep 90% of other tracks too. This margin covers its statistical error on a million.
_EFFICIENCY_PERCENT = trigger.EFFICIENCY_PERCENT + 0.25
_NEIGHBOURS = 1.11 ** np.arange(-2, 3)  # of a threshold, whose windows of true pT lie side by side
_FEWEST_TRACKS = 1000  # in each of those windows


def gev(word: Any) -> Any:
    return (word - 1) * np.float32(STEP_GEV)


def working_cuts(true_gev: np.ndarray, predicted_gev: np.ndarray) -> dict[int, float]:
    """The cut of each threshold that has enough tracks. Its neighbours' cuts halve the error."""
    cuts = {}
    for threshold in trigger.THRESHOLDS_GEV:
        windows = [
            predicted_gev[trigger.at_threshold(true_gev, threshold * n)] for n in _NEIGHBOURS
        ]
        if min(map(len, windows)) >= _FEWEST_TRACKS:
            each = [trigger.working_cut(window, _EFFICIENCY_PERCENT) for window in windows]
            cuts[threshold] = float(np.mean(each / _NEIGHBOURS))
    return cuts


def table(cuts_gev: dict[int, float]) -> tuple[float, np.ndarray]:
    """The log₂ pT at which the first cell starts, and the word of each cell.

    It is the nearest word, except that the edge between two words that is nearest to a cut moves
    there. Otherwise the trigger would have to cut up to a word lower, for 7% more rate at 22 GeV.
    """
    edges_gev = gev(np.arange(1, PT.highest) + 0.5)
    nearest = {np.abs(edges_gev - cut).argmin(): cut for cut in cuts_gev.values()}
    edges_gev[list(nearest)] = list(nearest.values())
    main = np.log2(cuts_gev.get(trigger.MAIN_THRESHOLD_GEV, 1))
    start = float(main % (1 / CELLS_IN_AN_OCTAVE))
    ends_gev = 2 ** (start + (np.arange(_CELLS) + 0.999) / CELLS_IN_AN_OCTAVE)
    return start, 1 + np.searchsorted(edges_gev, ends_gev)
