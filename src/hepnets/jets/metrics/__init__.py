"""Weighted metrics with bootstrap errors, for the columns that a tagger predicts."""

from collections.abc import Mapping

import numpy as np

from hepnets.files import Json
from hepnets.jets.jets import Jets
from hepnets.jets.metrics.classification import classification_estimates, classification_metrics
from hepnets.jets.metrics.digest import Digest, digested
from hepnets.jets.metrics.regression import regression_estimates, regression_metrics
from hepnets.reporting.content import with_error
from hepnets.training.bootstrap import with_errors
from hepnets.training.protocols import Predictions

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


def measure(jets: Jets | Digest, columns: Predictions) -> Json:
    """The content of `metrics.json`, where `score_i` belongs to `jets.class_names[i]`."""
    jets = digested(jets)
    return (regression_metrics if jets.targets else classification_metrics)(jets, columns)


def contrasts(jets: Jets | Digest, predictions: Mapping[str, Predictions]) -> dict[str, Json]:
    """Each model's figures minus the first model's.

    Both see the same replicas, so the error of a difference is far below that of either figure.
    """
    jets = digested(jets)
    estimates = regression_estimates if jets.targets else classification_estimates
    figures = {model: estimates(jets, columns) for model, columns in predictions.items()}
    baseline, reference = next(iter(figures.items()))
    return {
        model: {
            "baseline": baseline,
            **with_errors({f"{name}_difference": own[name] - reference[name] for name in own}),
        }
        for model, own in figures.items()
    }


def headline(metrics: Json) -> dict[str, str]:
    """The top-level figures, ready to print."""
    figures = {title: shown(metrics, name) for name, title in TITLES.items() if name in metrics}
    for name in ("auc", "r2"):
        if f"{name}_difference" in metrics:
            title = f"{TITLES[name]} − {metrics['baseline']}"
            figures[title] = shown(metrics, f"{name}_difference")
    return figures


def shown(metrics: Json, name: str) -> str:
    """'0.892 ± 0.003'."""
    if metrics[name] == np.inf:
        return "∞ (no background passes)"
    return with_error(metrics[name], metrics[f"{name}_error"])
