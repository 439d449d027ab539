"""The truth, weight and a few observables of each jet: all that metrics and plots need."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Self

import numpy as np

from hepnets.data.rows import Columns, Predictions
from hepnets.errors import InputError, check_choice
from hepnets.jets.arrays import WEIGHTS
from hepnets.jets.features import centred, observables
from hepnets.jets.jets import Jets
from hepnets.jets.metrics.signal import background_of
from hepnets.jets.metrics.truth import BALANCES, balancing_factors, labels_of
from hepnets.reporting.bootstrap import REPLICAS, Bootstrap, short_groups

_JETS_FOR_REACH = 512
_OBSERVABLES = ("multiplicity", "pt_gev", "mass_gev")


@dataclass(frozen=True, eq=False)
class Digest:
    """Labelled jets without their particles: 13 to 23 bytes a jet, and 4 for each spectator.

    Labels and targets are as the model knows them, so align the jets with its objective first.
    """

    class_names: tuple[str, ...]
    labels: np.ndarray  # (jets,) index into `class_names`; empty if there are none
    targets: Columns  # (jets,) float64
    given_weights: np.ndarray | None = None  # (jets,) float64, of either sign
    groups: np.ndarray | None = None  # (jets,) uint16, equal within an event
    observables: Columns = field(default_factory=dict)  # (jets,) for a classifier's figures
    reach: float = 0.0  # 99.5% of the particles are within this Δy and Δφ of their jet's axis
    weight_columns: tuple[str, ...] = ()  # the names of the files' weight columns
    spectators: Columns = field(default_factory=dict)  # (jets,) float32
    replicas: int = REPLICAS  # of the bootstrap

    @classmethod
    def of(cls, jets: Jets) -> Self:
        """The digest for both metrics and plots."""
        _, dy, dphi = centred(jets[:_JETS_FOR_REACH])
        reach = np.quantile(np.maximum(np.abs(dy), np.abs(dphi)), 0.995) if len(dy) else 0
        known = {} if jets.labels is None else observables(jets, _OBSERVABLES)
        return replace(cls.of_truth(jets), observables=known, reach=float(reach))

    @classmethod
    def of_truth(cls, jets: Jets) -> Self:
        """The digest without observables: enough for metrics, and much quicker to make."""
        names = () if jets.labels is None else jets.class_names
        labels = labels_of(jets) if names else np.empty(0)
        # Copies, since a view would keep the whole table that it was read from.
        return cls(
            names,
            labels.astype(np.min_scalar_type(len(names))),
            {name: values.copy() for name, values in jets.targets.items()},
            None if jets.weights is None else jets.weights.copy(),
            None if jets.groups is None else short_groups(jets.groups),
            weight_columns=tuple(text for name, _, text in jets.formulas if name == WEIGHTS),
            spectators={name: values.copy() for name, values in jets.spectators.items()},
        )

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Join digests, in order. They must have the same classes or targets."""

        def joined(columns: list[Columns]) -> Columns:
            return {name: np.concatenate([own[name] for own in columns]) for name in columns[0]}

        weights = [part.given_weights for part in parts if part.given_weights is not None]
        if 0 < len(weights) < len(parts):
            raise InputError("some files have weights and others do not; they must match")
        return cls(
            parts[0].class_names,
            np.concatenate([part.labels for part in parts]),
            joined([part.targets for part in parts]),
            np.concatenate(weights) if weights else None,
            _joined_groups(parts),
            joined([part.observables for part in parts]),
            max(part.reach for part in parts),
            tuple(dict.fromkeys(name for part in parts for name in part.weight_columns)),
            joined([part.spectators for part in parts]),
        )

    def __len__(self) -> int:
        return len(next(iter(self.targets.values()), self.labels))

    def column(self, predictions: Predictions, name: str) -> np.ndarray:
        """One of the predicted columns, which must have a number for each of these jets.

        It may come from disk, so callers look columns up one by one and soon let them go.
        """
        if name not in list(predictions):
            raise InputError(f"the predictions lack the column {name}")
        values = np.asarray(predictions[name], float)
        if values.shape != (len(self),):
            raise InputError(f"{name} has the shape {values.shape}, for {len(self)} jets")
        if not (finite := np.isfinite(values)).all():
            raise InputError(f"{name} is {values[finite.argmin()]} for jet {finite.argmin()}")
        return values

    def scores(self, predictions: Predictions, signal: int, rival: int | None = None) -> np.ndarray:
        """The values of a `Discriminant`."""
        own = self.column(predictions, f"score_{signal}")
        if rival is None:
            return own
        return own / np.maximum(own + self.scores(predictions, rival), np.finfo(float).tiny)

    def against(self, signal: int) -> np.ndarray:
        """Whether each jet is of the background that this class's mistag rate is of."""
        is_background = np.zeros(len(self.class_names), bool)
        is_background[background_of(signal, self.class_names)] = True
        return is_background[self.labels]

    def as_judged(self, predictions: Predictions, balance: str) -> Self:
        """`weighted`, and of both classes and targets with only those that were predicted."""
        jets, names = self, list(predictions)
        if self.targets and self.class_names:
            if "score_0" not in names:
                jets = replace(self, class_names=(), labels=self.labels[:0])
            elif not any(prediction_column(target) in names for target in self.targets):
                jets = replace(self, targets={})
        return jets.weighted(balance)

    def weighted(self, balance: str) -> Self:
        """The same jets with equal total weight in each class, unless `balance` is "none"."""
        check_choice("balance", balance, BALANCES)
        return self._balanced if balance == "classes" and self.class_names else self

    @cached_property
    def _balanced(self) -> Self:
        totals = np.bincount(self.labels, self.given_weights, len(self.class_names))
        weights = balancing_factors(totals)[self.labels]
        if self.given_weights is not None:
            weights *= self.given_weights
        return replace(self, given_weights=weights)

    @property
    def weights(self) -> np.ndarray:
        return self.bootstrap.weights

    @cached_property
    def squared_weights(self) -> np.ndarray:
        """Σw² of each class."""
        return np.bincount(self.labels, self.weights**2, len(self.class_names))

    @cached_property
    def bootstrap(self) -> Bootstrap:
        return Bootstrap.of(len(self), self.groups, self.given_weights, self.replicas)


def prediction_column(target: str) -> str:
    return f"predicted_{target}"


def _joined_groups(parts: Sequence[Digest]) -> np.ndarray | None:
    """The parts' event numbers. If only some have them, each other jet is an event of its own."""
    if all(part.groups is None for part in parts):
        return None
    bounds = pairwise(accumulate(map(len, parts), initial=0))
    return np.concatenate(
        [
            short_groups(-1 - np.arange(*rows)) if part.groups is None else part.groups
            for part, rows in zip(parts, bounds, strict=True)
        ]
    )


def digested(jets: Jets | Digest) -> Digest:
    return jets if isinstance(jets, Digest) else Digest.of_truth(jets)
