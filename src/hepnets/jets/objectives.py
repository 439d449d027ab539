"""What a tagger learns: classes, or the values of targets."""

from dataclasses import asdict, dataclass, replace
from typing import Self

import numpy as np

from hepnets.errors import InputError
from hepnets.files import Json
from hepnets.jets.census import Census
from hepnets.jets.jets import Jets
from hepnets.jets.metrics.regression import prediction_column
from hepnets.jets.metrics.truth import labels_of
from hepnets.training.protocols import Columns


@dataclass(frozen=True)
class Classification:
    """The network gives one logit for each class."""

    names: list[str]

    @classmethod
    def of(cls, sample: Jets, census: Census) -> Self:
        names, source = list(sample.class_names), sample.origins.paths[0]
        if sample.labels is None:
            raise InputError(f"{source}: has neither class labels nor regression targets")
        present = np.flatnonzero(census.class_jets)
        if len(present) < 2:
            raise InputError(
                f"{source}: every training jet is {names[present[0]]!r}; a tagger needs two classes"
            )
        for index in present:
            if census.class_weights[index] <= 0:
                raise InputError(
                    f"the weights of the training jets of class {names[index]!r} sum to "
                    f"{census.class_weights[index]:g}; the sum must be positive"
                )
        return cls(names)

    def to_json(self) -> Json:
        return {"classes": self.names}

    def aligned(self, jets: Jets) -> Jets:
        """The jets with labels that index the model's own classes."""
        return replace(jets.with_classes(self.names), targets={})

    def truth(self, jets: Jets) -> np.ndarray:
        return labels_of(self.aligned(jets))

    def columns(self, outputs: np.ndarray) -> Columns:
        # In single precision the surest scores would all round to 1, and tie.
        logits = outputs.T.astype(np.float64, order="C")
        odds = np.exp(logits - logits.max(axis=0))
        return {f"score_{index}": column for index, column in enumerate(odds / odds.sum(axis=0))}


@dataclass(frozen=True)
class Regression:
    """The network gives (target − mean) / spread for each target."""

    names: list[str]
    means: list[float]
    spreads: list[float]

    @classmethod
    def of(cls, sample: Jets, census: Census) -> Self:
        spreads = [spread or 1.0 for spread in census.target_spreads.tolist()]
        return cls(list(sample.targets), census.target_means.tolist(), spreads)

    def to_json(self) -> Json:
        return {"targets": asdict(self)}

    def aligned(self, jets: Jets) -> Jets:
        """The jets with the model's own targets and no others."""
        if missing := [name for name in self.names if name not in jets.targets]:
            raise InputError(f"{jets.origins.paths[0]}: lacks the target {', '.join(missing)}")
        return replace(jets, targets={name: jets.targets[name] for name in self.names})

    def truth(self, jets: Jets) -> np.ndarray:
        values = np.column_stack(list(self.aligned(jets).targets.values()))
        return ((values - self.means) / self.spreads).astype(np.float32)

    def columns(self, outputs: np.ndarray) -> Columns:
        values = outputs * np.array(self.spreads) + self.means
        return {prediction_column(name): values[:, i] for i, name in enumerate(self.names)}


Objective = Classification | Regression


def objective_of(sample: Jets, census: Census) -> Objective:
    """Regression if the jets were read with targets, and otherwise classification."""
    return (Regression if sample.targets else Classification).of(sample, census)


def objective_from_json(saved: Json) -> Objective:
    return (
        Regression(**saved["targets"]) if "targets" in saved else Classification(saved["classes"])
    )
