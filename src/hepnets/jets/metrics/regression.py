"""How near predictions are to their targets, in the targets' own units."""

import numpy as np

from hepnets.files import Json
from hepnets.jets.jets import Columns
from hepnets.jets.metrics.digest import Digest
from hepnets.training.bootstrap import Estimates, estimate, ratio, with_errors


def prediction_column(target: str) -> str:
    return f"predicted_{target}"


def residuals(jets: Digest, columns: Columns, target: str) -> np.ndarray:
    return columns[prediction_column(target)] - jets.targets[target]


def regression_metrics(jets: Digest, columns: Columns) -> Json:
    """The content of `metrics.json`. With several targets, only the mean R² is at the top."""
    each = _each_target(jets, columns)
    return {
        **with_errors(_overall(each)),
        "jets": len(jets),
        "targets": {name: with_errors(figures) for name, figures in each.items()},
    }


def regression_estimates(jets: Digest, columns: Columns) -> Estimates:
    """The top-level figures of `regression_metrics`, with their replicas."""
    return _overall(_each_target(jets, columns))


def _each_target(jets: Digest, columns: Columns) -> dict[str, Estimates]:
    mean = jets.bootstrap.mean
    each = {}
    for name, truth in jets.targets.items():
        residual, centred = residuals(jets, columns, name), truth - truth.mean()
        squared = mean(residual**2)
        figures = {
            "rmse": np.sqrt(np.where(squared >= 0, squared, np.nan)),  # weights may be negative
            "mae": mean(np.abs(residual)),
            "bias": mean(residual),
            "r2": 1 - ratio(squared, mean(centred**2) - mean(centred) ** 2),
        }
        each[name] = {figure: estimate(values) for figure, values in figures.items()}
    return each


def _overall(each: dict[str, Estimates]) -> Estimates:
    if len(each) == 1:
        return next(iter(each.values()))
    r2 = [np.append(figures["r2"].value, figures["r2"].replicas) for figures in each.values()]
    return {"r2": estimate(np.mean(r2, axis=0))}
