"""How well scores tell classes apart."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from hepnets.files import Json
from hepnets.jets.jets import Columns
from hepnets.jets.metrics.digest import Digest
from hepnets.jets.metrics.roc import Roc, separation
from hepnets.training.bootstrap import (
    Bootstrap,
    Estimate,
    Estimates,
    estimate,
    ratio,
    with_errors,
)

_BACKGROUND_NAMES = frozenset({"qcd", "gluon", "gluons", "background", "bkg", "bg", "light"})


def background_class(names: Sequence[str]) -> int | None:
    """The first class whose name says that it is the background, if any does."""
    return next((i for i, name in enumerate(names) if name.lower() in _BACKGROUND_NAMES), None)


def signal_class(names: Sequence[str]) -> int:
    """Of two classes the second, unless its name says that it is the background."""
    return 0 if background_class(names) == 1 else 1


def score_matrix(jets: Digest, columns: Columns) -> np.ndarray:
    """The scores as (classes, jets)."""
    return np.array([columns[f"score_{index}"] for index in range(len(jets.class_names))], float)


def classification_metrics(jets: Digest, columns: Columns) -> Json:
    """The content of `metrics.json`, where `score_i` belongs to `jets.class_names[i]`.

    A figure that needs a class which the jets lack is NaN.
    """
    names, labels, bootstrap = jets.class_names, jets.labels, jets.bootstrap
    scores = score_matrix(jets, columns)
    each = [separation(scores[i], labels == i, bootstrap) for i in range(len(names))]
    classes: Json = {
        name: {"jets": int(np.sum(labels == i)), **with_errors(each[i])}
        for i, name in enumerate(names)
    }
    if len(names) > 2 and (background := background_class(names)) is not None:
        for i in set(range(len(names))) - {background}:
            figures = _against(background, i, labels, scores, bootstrap)
            classes[names[i]]["against_background"] = with_errors(figures)
    return {
        **with_errors(_overall(jets, scores, bootstrap, each.__getitem__)),
        **({"signal": names[signal_class(names)]} if len(names) == 2 else {}),
        "jets": len(jets),
        "classes": classes,
        "confusion": _confusion(labels, scores, bootstrap.weights).tolist(),
    }


def classification_estimates(jets: Digest, columns: Columns) -> Estimates:
    """The top-level figures of `classification_metrics`, with their replicas."""
    labels, bootstrap, scores = jets.labels, jets.bootstrap, score_matrix(jets, columns)
    return _overall(
        jets, scores, bootstrap, lambda i: separation(scores[i], labels == i, bootstrap)
    )


def working_points(jets: Digest, columns: Columns) -> list[float | None]:
    """For each class, the cut on its score that keeps half of it; None if it is absent."""
    curves = (
        Roc.of(scores, jets.labels == index, jets.weights)
        for index, scores in enumerate(score_matrix(jets, columns))
    )
    return [float(roc.cut_for(0.5)) if roc.signal[-1] > 0 else None for roc in curves]


def _overall(
    jets: Digest, scores: np.ndarray, bootstrap: Bootstrap, of_class: Callable[[int], Estimates]
) -> Estimates:
    if len(scores) == 2:
        figures = of_class(signal_class(jets.class_names))
    else:
        figures = {"auc": _mean_auc([of_class(i) for i in range(len(scores))])}
    correct = scores.argmax(axis=0) == jets.labels
    return {**figures, "accuracy": estimate(bootstrap.mean(correct))}


def _confusion(labels: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each true class (row), the fraction of its weight on each highest-scoring class."""
    count = len(scores)
    cells = labels.astype(np.int64) * count + scores.argmax(axis=0)
    sums = np.bincount(cells, weights, count**2).reshape(count, count)
    return ratio(sums, sums.sum(axis=1, keepdims=True))


def _mean_auc(each: list[Estimates]) -> Estimate:
    """The mean over the classes that are present, each against all the others."""
    aucs = [figures["auc"] for figures in each]
    aucs = [auc for auc in aucs if np.isfinite(auc.value)] or aucs
    # Nearly every replica lacks one rare class or another.
    replicas = np.mean([np.nan_to_num(auc.replicas, nan=auc.value) for auc in aucs], axis=0)
    return Estimate(float(np.mean([auc.value for auc in aucs])), replicas)


def _against(
    background: int, signal: int, labels: np.ndarray, scores: np.ndarray, bootstrap: Bootstrap
) -> Estimates:
    """JetClass's convention: two classes alone, told apart by s / (s + b)."""
    pair = (labels == signal) | (labels == background)
    both = np.maximum(scores[signal] + scores[background], np.finfo(float).tiny)
    alone = replace(bootstrap, weights=bootstrap.weights * pair)
    return separation(scores[signal] / both, labels == signal, alone)
