"""What a tagger learns: classes, or the values of targets."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from hepnets.core.files import Json
from hepnets.data.rows import Columns, Predictions
from hepnets.errors import InputError, check_choice
from hepnets.jets.census import Census
from hepnets.jets.jets import Jets
from hepnets.jets.metrics import Digest
from hepnets.jets.metrics.classification import working_points
from hepnets.jets.metrics.regression import prediction_column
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

    def weights(self, jets: Jets, census: Census) -> np.ndarray:
        """In training, for some of the jets that `census` counts."""
        if self.balance == "none":
            return weights_of(jets)
        return weights_of(jets) * balancing_factors(census.class_weights)[jets.labels]

    def total_weight(self, census: Census) -> float:
        is_balanced = self.balance != "none"
        return float((census.class_weights > 0).sum()) if is_balanced else census.weight

    def cuts(self, validation: Digest, columns: Predictions) -> Json:
        """Those that keep half of each class."""
        return {"cuts_50": working_points(validation, columns)}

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
    def of(cls, sample: Jets, census: Census, settings: Json) -> Self:
        spreads = [spread or 1.0 for spread in census.target_spreads.tolist()]
        means = census.target_means.tolist()
        return cls(list(sample.targets), means, spreads).judged_with(settings)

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

    def weights(self, jets: Jets, census: Census) -> np.ndarray:
        return weights_of(jets)

    def total_weight(self, census: Census) -> float:
        return census.weight

    def cuts(self, validation: Digest, columns: Predictions) -> Json:
        return {}

    def aligned(self, jets: Jets) -> Jets:
        """The jets with the model's own targets and no others."""
        if missing := [name for name in self.names if name not in jets.targets]:
            raise InputError(f"{jets.origins.paths[0]}: lacks the target {', '.join(missing)}")
        return replace(jets, targets={name: jets.targets[name] for name in self.names})

    def truth(self, jets: Jets) -> np.ndarray:
        values = np.column_stack(list(self.aligned(jets).targets.values()))
        return ((values - self.means) / self.spreads).astype(np.float32)

    def columns(self, outputs: Any) -> Columns:
        values = outputs * np.array(self.spreads) + np.array(self.means)
        return {prediction_column(name): values[:, i] for i, name in enumerate(self.names)}


Objective = Classification | Regression


def objective_from_json(saved: Json) -> Objective:
    if "targets" in saved:
        return Regression(**saved["targets"])
    return Classification(saved["classes"], **judging(saved))


def judging(saved: Json) -> Json:
    """The keyword arguments of `measure` for a saved objective."""
    return {"signal": saved.get("signal"), "balance": saved.get("balance", "none")}
