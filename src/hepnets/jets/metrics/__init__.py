"""Weighted metrics with bootstrap errors, for the columns that a tagger predicts."""

from collections.abc import Mapping

import numpy as np

from hepnets.core.files import Json
from hepnets.data.rows import Predictions
from hepnets.jets.jets import Jets
from hepnets.jets.metrics.classification import classification_estimates, classification_metrics
from hepnets.jets.metrics.digest import Digest, digested
from hepnets.jets.metrics.regression import regression_estimates, regression_metrics
from hepnets.jets.metrics.summary import headline
from hepnets.jets.metrics.working_points import fixed_cuts
from hepnets.reporting.bootstrap import Estimates, with_errors

__all__ = ["Digest", "calibrate", "contrasts", "headline", "measure"]


def calibrate(jets: Jets | Digest, columns: Predictions, *, balance: str = "classes") -> Json:
    """The cuts of the working points, from validation jets. A regression has none."""
    jets = digested(jets).as_judged(columns, balance)
    return fixed_cuts(jets, columns) if jets.class_names else {}


def measure(
    jets: Jets | Digest,
    columns: Predictions,
    *,
    signal: str | None = None,
    balance: str = "classes",
    calibration: Json | None = None,
) -> Json:
    """The content of `metrics.json`, where `score_i` belongs to `jets.class_names[i]`.

    With `balance="none"` the classes keep the total weights that they have. The working points
    are those of a `calibration`.
    """
    jets = digested(jets)
    weights = None if jets.given_weights is None else ", ".join(jets.weight_columns) or "as given"
    jets = jets.as_judged(columns, balance)
    figures: Json = {}
    if jets.class_names:
        figures |= classification_metrics(jets, columns, signal, calibration) | {"balance": balance}
    if jets.targets:
        figures |= regression_metrics(jets, columns)
    return figures | {"weights": weights}


def contrasts(
    jets: Jets | Digest,
    predictions: Mapping[str, Predictions],
    *,
    signal: str | None = None,
    balance: str = "classes",
) -> dict[str, Json]:
    """Each model's figures minus the first model's.

    They share bootstrap replicas, so a difference's error is far below that of either figure.
    """
    digest = digested(jets).as_judged(next(iter(predictions.values())), balance)
    figures = {model: estimates(digest, columns, signal) for model, columns in predictions.items()}
    baseline, reference = next(iter(figures.items()))
    contrasted = {}
    for model, own in figures.items():
        with np.errstate(invalid="ignore"):  # two infinite rejections
            differences = {f"{name}_difference": own[name] - reference[name] for name in own}
        contrasted[model] = {"baseline": baseline, **with_errors(differences)}
    return contrasted


def estimates(jets: Digest, columns: Predictions, signal: str | None) -> Estimates:
    """The top-level figures of `measure`, with their replicas, for jets `as_judged`."""
    of_classes = classification_estimates(jets, columns, signal) if jets.class_names else {}
    return of_classes | (regression_estimates(jets, columns) if jets.targets else {})
