"""How many rows each cut of a selection removes, by class, as plain values that add up."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from hepnets.data.rows import Fault

# Under READ and then under each cut in turn: for each class, [rows, their weight].
CutFlow = dict[str, dict[str, list[float]]]
READ = "read"
NO_NAME = ""  # the class of rows that have none


def cut_flow(rows: Any, cuts: Iterable[Fault]) -> CutFlow:
    """A row counts under the first cut that removes it. `rows` may have labels and weights."""
    names = (NO_NAME, *getattr(rows, "class_names", ()))
    labels, weights = getattr(rows, "labels", None), getattr(rows, "weights", None)
    places = np.zeros(len(rows), int) if labels is None else labels + 1
    weights = np.ones(len(rows)) if weights is None else np.where(np.isfinite(weights), weights, 0)

    def counted(chosen: np.ndarray) -> dict[str, list[float]]:
        counts, sums = (np.bincount(places[chosen], w) for w in (None, weights[chosen]))
        return {names[i]: [int(counts[i]), float(sums[i])] for i in np.flatnonzero(counts)}

    is_left = np.ones(len(rows), bool)
    steps = [{READ: counted(is_left)}]
    for cut in cuts:
        steps.append({cut.cause: counted(cut.rows[is_left[cut.rows]])})
        is_left[cut.rows] = False
    return summed(steps)


def summed(flows: Iterable[CutFlow]) -> CutFlow:
    total: CutFlow = {}
    for flow in flows:
        for cut, classes in flow.items():
            own = total.setdefault(cut, {})
            for name, (rows, weight) in classes.items():
                earlier_rows, earlier_weight = own.get(name, (0, 0.0))
                own[name] = [earlier_rows + rows, earlier_weight + weight]
    return total


def row_counts(flow: CutFlow) -> dict[str, int]:
    """Of all classes together: the rows that were read, and those that each cut removed."""
    return {cut: int(sum(rows for rows, _ in classes.values())) for cut, classes in flow.items()}
