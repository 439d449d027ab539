"""How well scores tell classes apart."""

from collections.abc import Callable

import numpy as np

from hepnets.core.files import Json
from hepnets.data.rows import Predictions
from hepnets.jets.metrics.digest import Digest
from hepnets.jets.metrics.roc import separation
from hepnets.jets.metrics.sculpting import sculpting
from hepnets.jets.metrics.signal import Discriminant, background_class, background_of, signal_class
from hepnets.jets.metrics.working_points import working_points
from hepnets.reporting.bootstrap import Estimates, ratio, with_errors


def classification_metrics(
    jets: Digest, columns: Predictions, signal: str | None, calibration: Json | None
) -> Json:
    """The figures of all classes and of each. One that needs an absent class is NaN."""
    names = jets.class_names
    each = [_against_the_rest(i, jets, columns) for i in range(len(names))]
    at_cuts = [_at_cuts(i, jets, columns, calibration) for i in range(len(names))]
    classes: Json = {
        name: {
            "jets": int(np.count_nonzero(jets.labels == i)),
            **with_errors(each[i]),
            **at_cuts[i],
        }
        for i, name in enumerate(names)
    }
    if len(names) > 2 and (background := background_class(names, signal)) is not None:
        for i in set(range(len(names))) - {background}:
            figures = _against(background, i, jets, columns)
            classes[names[i]]["against_background"] = with_errors(figures)
    chosen = _highest_scoring(jets, columns)
    settled = signal_class(names, signal)
    direction: Json = {} if settled is None else {"signal": names[settled], **at_cuts[settled]}
    if settled is None and len(names) == 2:
        direction = {"signal": names[1], "both_directions": True, **at_cuts[1]}
    return {
        **with_errors(_overall(jets, chosen, each.__getitem__, signal)),
        **direction,
        "jets": len(jets),
        "classes": classes,
        "confusion": _confusion(jets, chosen).tolist(),
    }


def classification_estimates(jets: Digest, columns: Predictions, signal: str | None) -> Estimates:
    """The top-level figures of `classification_metrics`, with their replicas."""
    chosen = _highest_scoring(jets, columns)
    return _overall(jets, chosen, lambda i: _against_the_rest(i, jets, columns), signal)


def _at_cuts(signal: int, jets: Digest, columns: Predictions, calibration: Json | None) -> Json:
    """What cuts on one class's score do: at its working points, and to the spectators."""
    first, *more = background_of(signal, jets.class_names)
    figures: Json = {"background": "the rest" if more else jets.class_names[first]}
    if calibration:
        figures["working_points"] = working_points(jets, columns, signal, calibration)
    if jets.spectators:
        rows = jets.against(signal)
        scores = jets.scores(columns, *Discriminant.of(signal, jets.class_names))[rows]
        spectators = {name: values[rows] for name, values in jets.spectators.items()}
        figures["sculpting"] = sculpting(scores, spectators, jets.bootstrap[rows])
    return figures


def _highest_scoring(jets: Digest, columns: Predictions) -> np.ndarray:
    """The class of each jet's highest score; the first of them in a tie."""
    chosen, highest = np.zeros_like(jets.labels), np.full(len(jets), -np.inf)
    for index in range(len(jets.class_names)):
        scores = jets.scores(columns, index)
        np.putmask(chosen, scores > highest, index)
        np.maximum(highest, scores, out=highest)
    return chosen


def _overall(
    jets: Digest, chosen: np.ndarray, of_class: Callable[[int], Estimates], signal: str | None
) -> Estimates:
    if len(names := jets.class_names) == 2:
        figures = of_class(0 if signal_class(names, signal) == 0 else 1)
    else:
        figures = {"auc": _mean_auc([of_class(i) for i in range(len(names))])}
    return {**figures, "accuracy": jets.bootstrap.mean(chosen == jets.labels)}


def _confusion(jets: Digest, chosen: np.ndarray) -> np.ndarray:
    """For each true class (row), the fraction of its weight on each highest-scoring class."""
    count = len(jets.class_names)
    cells = jets.labels.astype(np.intp) * count + chosen
    sums = np.bincount(cells, jets.given_weights, count**2).reshape(count, count)
    return ratio(sums, sums.sum(axis=1, keepdims=True))


def _mean_auc(each: list[Estimates]) -> np.ndarray:
    """The mean AUC of the classes that are present, each against all the others."""
    aucs = [figures["auc"] for figures in each]
    aucs = [auc for auc in aucs if np.isfinite(auc[0])] or aucs
    # Nearly every replica lacks some rare class, whose AUC is then taken from the whole sample.
    return np.mean([np.nan_to_num(auc, nan=auc[0]) for auc in aucs], axis=0)


def _against_the_rest(signal: int, jets: Digest, columns: Predictions) -> Estimates:
    return separation(jets.scores(columns, signal), jets.labels == signal, jets.bootstrap)


def _against(background: int, signal: int, jets: Digest, columns: Predictions) -> Estimates:
    """JetClass's convention: two classes alone, told apart by s / (s + b)."""
    pair = (jets.labels == signal) | (jets.labels == background)
    share = jets.scores(columns, signal, background)[pair]
    return separation(share, jets.labels[pair] == signal, jets.bootstrap[pair])
