"""Weighted metrics with bootstrap errors, for the columns that a tagger predicts."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from hepnets.core.files import Json
from hepnets.data.rows import Predictions
from hepnets.jets.jets import Jets
from hepnets.jets.metrics.classification import classification_estimates, classification_metrics
from hepnets.jets.metrics.digest import Digest, digested
from hepnets.jets.metrics.regression import regression_estimates, regression_metrics
from hepnets.reporting.bootstrap import with_errors
from hepnets.reporting.content import shown

__all__ = ["Digest", "contrasts", "headline", "measure"]

TITLES = {
    "auc": "AUC",
    "rejection_50": "rejection at 50%",
    "rejection_30": "rejection at 30%",
    "accuracy": "accuracy",
    "rmse": "RMSE",
    "mae": "MAE",
    "bias": "bias",
    "r2": "R²",
}


def measure(
    jets: Jets | Digest,
    columns: Predictions,
    *,
    signal: str | None = None,
    balance: str = "classes",
) -> Json:
    """The content of `metrics.json`, where `score_i` belongs to `jets.class_names[i]`.

    With `balance="none"` the classes keep the total weights that they have.
    """
    jets = digested(jets)
    weights = None if jets.given_weights is None else ", ".join(jets.weight_columns) or "as given"
    if jets.targets:
        return regression_metrics(jets, columns) | {"weights": weights}
    figures = classification_metrics(jets.weighted(balance), columns, signal)
    return figures | {"weights": weights, "balance": balance}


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
    jets = digested(jets).weighted(balance)
    estimates = (
        regression_estimates if jets.targets else partial(classification_estimates, signal=signal)
    )
    figures = {model: estimates(jets, columns) for model, columns in predictions.items()}
    baseline, reference = next(iter(figures.items()))
    contrasted = {}
    for model, own in figures.items():
        with np.errstate(invalid="ignore"):  # two infinite rejections
            differences = {f"{name}_difference": own[name] - reference[name] for name in own}
        contrasted[model] = {"baseline": baseline, **with_errors(differences)}
    return contrasted


def headline(metrics: Json) -> dict[str, str]:
    """The top-level figures, ready to print."""
    figures: dict[str, str] = {}
    for name, title in TITLES.items():
        if name.startswith("rejection") and (rejections := _rejections(metrics, name)):
            figures |= rejections
        elif name in metrics:
            figures[title] = shown_rejection(metrics, name)
    for name in ("auc", "r2"):
        if f"{name}_difference" in metrics:
            title = f"{TITLES[name]} − {metrics['baseline']}"
            figures[title] = shown(metrics, f"{name}_difference")
    return figures


def _rejections(metrics: Json, name: str) -> dict[str, str]:
    """Rejections by class: both ways if no signal is known, or the signal's among many classes."""
    classes, at = metrics.get("classes", {}), TITLES[name].removeprefix("rejection ")
    if metrics.get("both_directions"):
        pairs = zip(classes, reversed(classes), strict=True)
        titles = {own: f"{other} rejection {at} {own}" for own, other in pairs}
    elif len(classes) > 2 and (signal := metrics.get("signal")):
        titles = {signal: f"rejection of the rest {at} {signal}"}
    else:
        return {}
    return {title: shown_rejection(classes[own], name) for own, title in titles.items()}


def conditions(metrics: Json) -> dict[str, str]:
    """Which features, weights and signal class the metrics were measured with, as text."""
    stated = {}
    if "features" in metrics:
        stated["Features"] = ", ".join(["momenta", *metrics["features"]])
    if "weights" in metrics:
        stated["Weights"] = metrics["weights"] or "none"
        if balance := metrics.get("balance"):
            stated["Weights"] += f"; the classes are {'not ' if balance == 'none' else ''}balanced"
    if metrics.get("both_directions"):
        stated["Signal"] = "each class in turn, as the names do not say (--signal chooses one)"
    elif "classes" in metrics:
        stated["Signal"] = metrics.get("signal", "each class in turn, against the rest")
    return stated


def shown_rejection(metrics: Json, name: str) -> str:
    """Like `shown`, for a figure that may be a rejection, which can be infinite."""
    return "∞ (no background passes)" if metrics[name] == np.inf else shown(metrics, name)
