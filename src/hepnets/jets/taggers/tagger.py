"""A network with its inputs and its objective: the one predictor of the jet task."""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import keras
import numpy as np

from hepnets.errors import InputError
from hepnets.files import Json, PathLike, atomic_path, read_json, reading, write_json
from hepnets.jets.jets import Columns, Jets
from hepnets.jets.metrics import measure
from hepnets.jets.metrics.truth import weights_of
from hepnets.jets.objectives import Classification, Objective, objective_from_json, objective_of
from hepnets.jets.taggers.inputs import Inputs
from hepnets.jets.taggers.models import MODELS, OUTPUT_LAYER, checked_settings
from hepnets.jets.taggers.reweighting import CommonSpectrum
from hepnets.training.batches import Examples
from hepnets.training.fit import fit_network
from hepnets.training.inference import CompiledModel
from hepnets.training.keras_files import load_keras_model
from hepnets.training.protocols import History, TrainingOptions

_PREDICT_BATCH_SIZE = 512


@dataclass(frozen=True)
class Tagger:
    """A jet classifier or regressor. Make one with `Tagger.build` or `Tagger.load`."""

    kind: ClassVar[str] = "tagger"

    model: str
    settings: Json
    inputs: Inputs
    objective: Objective
    network: keras.Model  # from `inputs` to logits or standardised targets

    @classmethod
    def build(cls, model: str, train: Jets, **settings: Any) -> Self:
        """An untrained model, with the classes or targets, features and scales of `train`."""
        settings = checked_settings(model, settings)
        if len(train.pt_gev) == 0:
            raise InputError(f"{train.origins.paths[0]}: the training jets have no particles")
        objective = objective_of(train)
        if settings["reweight_pt"] and train.targets:
            raise InputError("reweight_pt matches the spectra of classes; a regression has none")
        builder = MODELS[model].builder
        body = builder(train, **{name: settings[name] for name in builder.__kwdefaults__ or ()})
        body.inputs.check(train, model)
        output = keras.layers.Dense(
            len(objective.names), kernel_initializer="zeros", name=OUTPUT_LAYER
        )
        network = keras.Model(body.placeholders, output(body.features), name=model)
        return cls(model, settings, body.inputs, objective, network)

    def fit(self, train: Jets, validation: Jets, options: TrainingOptions | None = None) -> History:
        """Train, and keep the weights of the epoch with the lowest validation loss."""
        options = options or TrainingOptions()
        weigh = CommonSpectrum.of(train).weights if self.settings["reweight_pt"] else weights_of
        loss = (
            keras.losses.SparseCategoricalCrossentropy(from_logits=True)
            if isinstance(self.objective, Classification)
            else keras.losses.MeanSquaredError()
        )
        recipe = MODELS[self.model].recipe(
            loss, self.settings["learning_rate"], len(train), options
        )
        return fit_network(
            self.network,
            self._examples(train, weigh(train), "training"),
            self._examples(validation, weigh(validation), "validation"),
            recipe,
            options,
        )

    def predict(self, data: Jets) -> Columns:
        """`score_0`, `score_1`, … or `predicted_TARGET`, with one value for each jet, in order."""
        self.inputs.check(data, self.model)
        outputs = self._compiled.predict(len(data), self.inputs.batches(data), _PREDICT_BATCH_SIZE)
        return self.objective.columns(outputs)

    def evaluate(self, data: Jets) -> Json:
        """The content of `metrics.json` for labelled jets."""
        return measure(self.objective.aligned(data), self.predict(data))

    def count_params(self) -> int:
        return self.network.count_params()

    def save(self, folder: PathLike) -> None:
        """Write `model.keras`, without the optimizer's state, and `tagger.json`."""
        with atomic_path(Path(folder) / "model.keras") as scratch:
            keras.Model(self.network.input, self.network.output, name=self.model).save(scratch)
        description = {
            "model": self.model,
            "settings": self.settings,
            "inputs": asdict(self.inputs),
            **self.objective.to_json(),
        }
        write_json(Path(folder) / "tagger.json", description)

    @classmethod
    def load(cls, folder: PathLike) -> Self:
        network = load_keras_model(Path(folder) / "model.keras")
        with reading(Path(folder) / "tagger.json", "a tagger's description"):
            saved = read_json(Path(folder) / "tagger.json")
            inputs, objective = Inputs(**saved["inputs"]), objective_from_json(saved)
            return cls(saved["model"], saved["settings"], inputs, objective, network)

    @cached_property
    def _compiled(self) -> CompiledModel:
        return CompiledModel(self.network)

    def _examples(self, jets: Jets, weights: np.ndarray, role: str) -> Examples:
        self.inputs.check(jets, self.model)
        if not weights.sum() > 0:
            raise InputError(
                f"the weights of the {len(jets)} {role} jets sum to {weights.sum():g}; "
                "the sum must be positive"
            )
        truth = self.objective.truth(jets)
        # Cross sections come in any unit, and the size of the loss should not follow them.
        return Examples(len(jets), self.inputs.batches(jets), truth, weights / weights.mean())
