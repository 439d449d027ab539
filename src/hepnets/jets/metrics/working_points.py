"""Cuts on each class's score: fixed on validation jets, then judged on others."""

from typing import Any, NamedTuple

import numpy as np

from hepnets.core.files import Json
from hepnets.data.rows import Predictions
from hepnets.jets.metrics.digest import Digest
from hepnets.jets.metrics.roc import EFFICIENCIES_PERCENT, FEWEST_PASSING, Tail
from hepnets.jets.metrics.signal import Discriminant, background_of
from hepnets.reporting.bootstrap import effective_rows, ratio

_ROUNDING = 1e-9  # of a sum of weights, which must not tip a share that is met exactly


class Point(NamedTuple):
    """A working point: the share of the signal, or of the background, that is to pass."""

    kind: str  # "efficiency" or "mistag"
    percent: float

    @property
    def name(self) -> str:
        return f"{self.kind}_{self.percent}"

    @property
    def title(self) -> str:
        return f"{self.percent}% {self.kind}"

    @property
    def key(self) -> str:
        """Of its cuts in a calibration, which has one for each class."""
        return f"cuts_{self.percent}" if self.kind == "efficiency" else f"cuts_{self.name}"

    @property
    def fewest_jets(self) -> int:
        return round(FEWEST_PASSING * 100 / self.percent)


_OF_KIND = {
    "efficiency": [Point("efficiency", percent) for percent in EFFICIENCIES_PERCENT],
    "mistag": [Point("mistag", percent) for percent in (10, 1, 0.1)],
}
POINTS = (*_OF_KIND["efficiency"], *_OF_KIND["mistag"])


def fixed_cuts(jets: Digest, columns: Predictions) -> Json:
    """Each point's cut for each class, or None, and the effective numbers of jets behind them."""
    cuts: Json = {point.key: [] for point in POINTS}
    counts: Json = {kind: [] for kind in _OF_KIND}
    for signal in range(len(jets.class_names)):
        for kind, rows in (("efficiency", jets.labels == signal), ("mistag", jets.against(signal))):
            scores = jets.scores(columns, *_discriminant(kind, signal, jets))
            tail, count = Tail.of(scores, jets.weights, rows), effective_rows(jets.weights[rows])
            counts[kind].append(count)
            for point in _OF_KIND[kind]:
                is_possible = count >= point.fewest_jets
                cuts[point.key].append(_cut(point, tail, scores) if is_possible else None)
    return cuts | {"effective_jets": counts}


def _discriminant(kind: str, signal: int, jets: Digest) -> Discriminant:
    is_plain = kind == "efficiency"  # as that involves no background
    return Discriminant(signal) if is_plain else Discriminant.of(signal, jets.class_names)


def _cut(point: Point, tail: Tail, scores: np.ndarray) -> float | None:
    """At least this efficiency, or at most this mistag. None if ties leave no jet to pass."""
    if point.kind == "efficiency":
        passes = float(tail.cuts_for(point.percent / 100 - _ROUNDING))
        return _between(scores.max(where=scores < passes, initial=min(0, passes)), passes)
    fails = float(tail.cuts_for(point.percent / 100 + _ROUNDING))
    passes = scores.min(where=scores > fails, initial=np.inf)
    return _between(fails, passes) if passes < np.inf else None


def _between(fails: float, passes: float) -> float:
    """A short decimal well inside the gap, so that the cut can be quoted in full."""
    middle, margin = (fails + passes) / 2, (passes - fails) / 4
    rounded = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
    return next((cut for cut in rounded if fails + margin < cut < passes - margin), float(passes))


def working_points(jets: Digest, columns: Predictions, signal: int, calibration: Json) -> Json:
    """The efficiency and mistags at one class's stored cuts, or why it has no such cut."""
    found: Json = {}
    for kind, points in _OF_KIND.items():
        discriminant = _discriminant(kind, signal, jets)
        scores = jets.scores(columns, *discriminant)
        for point in (point for point in points if point.key in calibration):
            cut = calibration[point.key][signal]
            found[point.name] = {"column": discriminant.formula, "cut": cut} | (
                {"no_cut": _why_no_cut(point, signal, calibration)}
                if cut is None
                else _rates(jets, scores >= cut, signal)
            )
    return found


def _rates(jets: Digest, passes: np.ndarray, signal: int) -> Json:
    """The shares that pass: of the signal, of its background, and of each other class."""
    names, squares = jets.class_names, jets.squared_weights
    cells = 2 * jets.labels.astype(np.min_scalar_type(2 * len(names))) + passes
    sums = jets.bootstrap.histogram(cells, 2 * len(names)).reshape(-1, len(names), 2)
    shares, errors = _shares(sums, squares)
    background = background_of(signal, names)
    mistag, error = _shares(sums[:, background].sum(axis=1), squares[background].sum())
    return {
        "efficiency": shares[signal],
        "efficiency_error": errors[signal],
        "mistag": mistag,
        "mistag_error": error,
        "classes": {
            names[index]: {"mistag": shares[index], "mistag_error": errors[index]}
            for index in np.flatnonzero(squares)
            if index != signal
        },
    }


def _shares(sums: np.ndarray, squares: np.ndarray) -> tuple[Any, Any]:
    """The shares that pass and their errors, from (1 + replicas, ..., fail or pass) and Σw²."""
    totals = sums.sum(axis=-1)
    shares = np.ma.masked_invalid(ratio(sums[..., 1], totals))
    scatter = np.ma.filled(shares[1:].std(axis=0), np.nan)
    # If all jets pass or none does, so it is in every replica. One more jet could differ.
    one_jet = ratio(squares, totals[0] * np.abs(totals[0]))
    return shares.filled(np.nan)[0].tolist(), np.fmax(scatter, one_jet).tolist()


def _why_no_cut(point: Point, signal: int, calibration: Json) -> str:
    whose = "signal" if point.kind == "efficiency" else "background"
    counts = calibration.get("effective_jets")  # which a run of format 1 lacks
    count = counts[point.kind][signal] if counts else 0
    if count >= point.fewest_jets:
        return "too many validation jets tie at the highest score"
    whose = whose if count % 1 == 0 else f"effective {whose}"  # with unequal weights
    return f"validation had {int(count):,} {whose} jets, of {point.fewest_jets:,} needed"
