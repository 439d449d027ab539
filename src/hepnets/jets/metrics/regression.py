"""How near predictions are to their targets, in the targets' own units."""

import numpy as np

from hepnets.core.files import Json
from hepnets.data.rows import Predictions
from hepnets.jets.metrics.digest import Digest, prediction_column
from hepnets.reporting.bootstrap import Estimates, ratio, with_errors


def residuals(jets: Digest, columns: Predictions, target: str) -> np.ndarray:
    return jets.column(columns, prediction_column(target)) - jets.targets[target]


def regression_metrics(jets: Digest, columns: Predictions) -> Json:
    """The content of `metrics.json`. With several targets, only the mean R² is at the top."""
    each = {target: _of_target(jets, columns, target) for target in jets.targets}
    return {
        **with_errors(_overall(list(each.values()))),
        "jets": len(jets),
        "targets": {name: with_errors(figures) for name, figures in each.items()},
    }


def regression_estimates(jets: Digest, columns: Predictions) -> Estimates:
    """The top-level figures of `regression_metrics`, with their replicas."""
    return _overall([_of_target(jets, columns, target) for target in jets.targets])


def _of_target(jets: Digest, columns: Predictions, target: str) -> Estimates:
    mean, truth = jets.bootstrap.mean, jets.targets[target]
    variance = mean((truth - truth.mean()) ** 2) - mean(truth - truth.mean()) ** 2
    residual = residuals(jets, columns, target)
    squared = mean(residual**2)
    return {
        "rmse": np.sqrt(np.where(squared >= 0, squared, np.nan)),  # negative weights
        "mae": mean(np.abs(residual)),
        "bias": mean(residual),
        "r2": 1 - ratio(squared, variance),
    }


def _overall(each: list[Estimates]) -> Estimates:
    if len(each) == 1:
        return each[0]
    return {"r2": np.mean([figures["r2"] for figures in each], axis=0)}
