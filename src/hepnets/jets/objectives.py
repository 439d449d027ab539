"""What a tagger learns: classes, the values of targets, or both."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from hepnets.core.files import Json
from hepnets.data.rows import Columns
from hepnets.errors import InputError, check_choice
from hepnets.jets.census import Census
from hepnets.jets.jets import Jets
from hepnets.jets.metrics.digest import prediction_column
from hepnets.jets.metrics.signal import class_named
from hepnets.jets.metrics.truth import BALANCES, balancing_factors, labels_of, weights_of
from hepnets.training.interface import Output


@dataclass(frozen=True)
class Classification:
    """The network gives one logit for each class."""

    names: list[str]
    signal: str | None = None  # if the user named it
    balance: str = "none"

    @classmethod
    def of(cls, sample: Jets, census: Census, settings: Json) -> Self:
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
        return cls(names).judged_with(settings)

    def judged_with(self, settings: Json) -> Self:
        """With the `signal` and the `balance` of `settings`, where they have them."""
        signal, balance = settings.get("signal"), settings.get("balance", self.balance)
        check_choice("balance", balance, BALANCES)
        signal = self.names[class_named(signal, self.names)] if signal else self.signal
        return replace(self, signal=signal, balance=balance)

    def to_json(self) -> Json:
        return {"classes": self.names, "signal": self.signal, "balance": self.balance}

    @property
    def loss(self) -> Any:
        import keras  # slow to import, and judging needs none

        return keras.losses.SparseCategoricalCrossentropy(from_logits=True)

    @property
    def outputs(self) -> dict[str, Output]:
        return {
            f"score_{index}": Output(f"the probability of the class {name}")
            for index, name in enumerate(self.names)
        }

    @property
    def shape(self) -> tuple:
        """Of one row of the network's output."""
        return (len(self.names),)

    def weights(self, jets: Jets, census: Census) -> np.ndarray:
        """In training, for some of the jets that `census` counts."""
        if self.balance == "none":
            return weights_of(jets)
        return weights_of(jets) * balancing_factors(census.class_weights)[jets.labels]

    def total_weight(self, census: Census) -> float:
        is_balanced = self.balance != "none"
        return float((census.class_weights > 0).sum()) if is_balanced else census.weight

    def aligned(self, jets: Jets) -> Jets:
        """The jets with labels that index the model's own classes."""
        return replace(jets.with_classes(self.names), targets={})

    def truth(self, jets: Jets) -> np.ndarray:
        return labels_of(self.aligned(jets))

    def columns(self, outputs: Any) -> Columns:
        logits = outputs.T
        if isinstance(logits, np.ndarray):  # in single precision the surest scores would tie at 1
            logits = logits.astype(np.float64, order="C")
        odds = logits.__array_namespace__().exp(logits - logits.max(axis=0))
        return dict(zip(self.outputs, odds / odds.sum(axis=0), strict=True))


@dataclass(frozen=True)
class Regression:
    """The network gives (target − mean) / spread for each target."""

    names: list[str]
    means: list[float]
    spreads: list[float]

    loss = "mean_squared_error"

    @classmethod
    def of(cls, sample: Jets, census: Census) -> Self:
        spreads = [spread or 1.0 for spread in census.target_spreads.tolist()]
        return cls(list(sample.targets), census.target_means.tolist(), spreads)

    def judged_with(self, settings: Json) -> Self:
        for name in ("signal", "reweight_pt"):
            if settings.get(name):
                raise InputError(f"{name} is for classes, and a regression has none")
        return self

    def to_json(self) -> Json:
        return {"targets": asdict(self)}

    @property
    def outputs(self) -> dict[str, Output]:
        unit = "as in the training files"
        return {prediction_column(name): Output(f"the target {name}", unit) for name in self.names}

    @property
    def shape(self) -> tuple:
        return (len(self.names),)

    def weights(self, jets: Jets, census: Census) -> np.ndarray:
        return weights_of(jets)

    def total_weight(self, census: Census) -> float:
        return census.weight

    def aligned(self, jets: Jets) -> Jets:
        """The jets with the model's own targets, and no other truth."""
        if missing := [name for name in self.names if name not in jets.targets]:
            raise InputError(f"{jets.origins.paths[0]}: lacks the target {', '.join(missing)}")
        targets = {name: jets.targets[name] for name in self.names}
        return replace(jets, targets=targets, labels=None, class_names=())

    def truth(self, jets: Jets) -> np.ndarray:
        values = np.column_stack(list(self.aligned(jets).targets.values()))
        return ((values - self.means) / self.spreads).astype(np.float32)

    def columns(self, outputs: Any) -> Columns:
        values = outputs * np.array(self.spreads) + np.array(self.means)
        return {prediction_column(name): values[:, i] for i, name in enumerate(self.names)}


@dataclass(frozen=True)
class Joint:
    """The network has the outputs `classes` and `targets`. Both take the classes' weights."""

    classes: Classification
    targets: Regression

    def judged_with(self, settings: Json) -> Self:
        return replace(self, classes=self.classes.judged_with(settings))

    def to_json(self) -> Json:
        return self.classes.to_json() | self.targets.to_json()

    @property
    def loss(self) -> Any:
        return {"classes": self.classes.loss, "targets": self.targets.loss}

    @property
    def outputs(self) -> dict[str, Output]:
        return self.classes.outputs | self.targets.outputs

    @property
    def shape(self) -> dict[str, tuple]:
        return {"classes": self.classes.shape, "targets": self.targets.shape}

    def weights(self, jets: Jets, census: Census) -> np.ndarray:
        return self.classes.weights(jets, census)

    def total_weight(self, census: Census) -> float:
        return self.classes.total_weight(census)

    def aligned(self, jets: Jets) -> Jets:
        return replace(self.classes.aligned(jets), targets=self.targets.aligned(jets).targets)

    def truth(self, jets: Jets) -> Columns:
        return {"classes": self.classes.truth(jets), "targets": self.targets.truth(jets)}

    def columns(self, outputs: Any) -> Columns:
        return self.classes.columns(outputs["classes"]) | self.targets.columns(outputs["targets"])


Objective = Classification | Regression | Joint


def objective_of(sample: Jets, census: Census, settings: Json) -> Objective:
    """All the truth that the training jets have."""
    if not sample.targets:
        return Classification.of(sample, census, settings)
    if sample.labels is None:
        return Regression.of(sample, census).judged_with(settings)
    return Joint(Classification.of(sample, census, settings), Regression.of(sample, census))


def objective_from_json(saved: Json) -> Objective:
    if "classes" not in saved:
        return Regression(**saved["targets"])
    classes = Classification(saved["classes"], **judging(saved))
    return Joint(classes, Regression(**saved["targets"])) if "targets" in saved else classes


def classes_of(objective: Objective) -> Classification | None:
    """The part of an objective that classifies, if it has one."""
    if isinstance(objective, Joint):
        return objective.classes
    return objective if isinstance(objective, Classification) else None


def judging(saved: Json) -> Json:
    """The keyword arguments of `measure` for a saved objective."""
    return {"signal": saved.get("signal"), "balance": saved.get("balance", "none")}
