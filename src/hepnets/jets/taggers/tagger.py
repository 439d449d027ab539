"""A network with its inputs and its objective: the one predictor of the jet task."""

from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import keras
import numpy as np

from hepnets.core.errors import InputError
from hepnets.core.files import Json, PathLike, atomic_path, read_json, reading, write_json
from hepnets.core.settings import checked, taken_by
from hepnets.data.rows import Columns
from hepnets.jets.census import Census
from hepnets.jets.jets import Jets
from hepnets.jets.metrics import Digest, measure
from hepnets.jets.metrics.truth import balancing_factors, weights_of
from hepnets.jets.objectives import (
    Classification,
    Objective,
    judging,
    objective_from_json,
    objective_of,
)
from hepnets.jets.taggers.coding import Coding
from hepnets.jets.taggers.inputs import Inputs
from hepnets.jets.taggers.models import MODELS, OUTPUT_LAYER, default_settings
from hepnets.jets.taggers.reweighting import CommonSpectrum
from hepnets.layers.sets.flow_sum import FlowSum
from hepnets.runtime.device import on_jax_cpu
from hepnets.runtime.forks import pickled_call
from hepnets.training import cluster
from hepnets.training.batches import Examples, Labelled
from hepnets.training.fit import fit_network
from hepnets.training.inference import CompiledModel
from hepnets.training.keras_files import load_keras_model
from hepnets.training.protocols import History, TrainingOptions
from hepnets.training.scanning import scanned
from hepnets.training.streams import Stored, Stream, blockwise, stored

_PREDICT_BATCH_SIZE = 512
_CACHED_IMAGES = 64
_SAMPLE_JETS = 2048  # enough to fix scales from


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
    def build(cls, model: str, train: Jets | Stream[Jets], **settings: Any) -> Self:
        """An untrained model, with the classes or targets, features and scales of `train`."""
        settings = checked(model, default_settings(model), settings)
        rows = stored(train)
        sample, census = rows.sample(_SAMPLE_JETS), Census.of(rows)
        if len(sample.pt_gev) == 0:
            raise InputError(f"{sample.origins.paths[0]}: the training jets have no particles")
        objective = objective_of(sample, census, settings)
        builder = MODELS[model].builder
        body = builder(sample, **taken_by(builder, settings))
        body.inputs.check(sample, model)
        output = keras.layers.Dense(
            len(objective.names), kernel_initializer="zeros", name=OUTPUT_LAYER
        )
        network = keras.Model(body.placeholders, output(body.features), name=model)
        return cls(model, settings, body.inputs.as_read(sample), objective, network)

    def fit(
        self,
        train: Jets | Stream[Jets],
        validation: Jets | Stream[Jets],
        options: TrainingOptions | None = None,
    ) -> History:
        """Train, and keep the weights of the epoch with the lowest validation loss."""
        options = options or TrainingOptions()
        train, validation = stored(train), stored(validation)
        spectrum = CommonSpectrum.of(train) if self.settings["reweight_pt"] else None
        loss = (
            keras.losses.SparseCategoricalCrossentropy(from_logits=True)
            if isinstance(self.objective, Classification)
            else keras.losses.MeanSquaredError()
        )
        rate = self.settings["learning_rate"]
        return fit_network(
            self.network,
            self._examples(train, spectrum, "training"),
            self._examples(validation, spectrum, "validation"),
            MODELS[self.model].recipe(loss, rate, train.count, options),
            options,
        )

    @blockwise
    def predict(self, data: Jets) -> Columns:
        """`score_0`, `score_1`, … or `predicted_TARGET`, with one value for each jet, in order."""
        data = data.cut_like_training(self.inputs.max_particles)
        self.inputs.check(data, self.model)
        size = _CACHED_IMAGES if self.inputs.image and on_jax_cpu() else _PREDICT_BATCH_SIZE
        outputs = self._compiled.predict(len(data), self.inputs.batches(data), size)
        return self.objective.columns(outputs)

    def evaluate(self, data: Jets | Stream[Jets]) -> Json:
        """The content of `metrics.json` for labelled jets."""
        found = scanned(self, data, lambda jets: Digest.of_truth(self.objective.aligned(jets)))
        return measure(*found, **judging(self.objective.to_json())) | {"features": self.features}

    @property
    def features(self) -> list[str]:
        """What the model takes of the jets besides their momenta."""
        return self.inputs.features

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
            inputs, objective = Inputs.from_json(saved["inputs"]), objective_from_json(saved)
            shapes = {name: tensor.shape for name, tensor in inputs.placeholders().items()}
            shapes["output"] = (None, len(objective.names))
            tensors = {**network.input, "output": network.output}
            if shapes != {name: tensor.shape for name, tensor in tensors.items()}:
                raise ValueError("its inputs or outputs are not those of model.keras")
            if "coding" not in saved["inputs"]:
                inputs = _migrated(inputs, network)
            return cls(saved["model"], saved["settings"], inputs, objective, network)

    def __reduce__(self) -> tuple:
        return pickled_call(type(self), *(getattr(self, field.name) for field in fields(self)))

    @cached_property
    def _compiled(self) -> CompiledModel:
        return CompiledModel(self.network)

    def _examples(self, rows: Stored[Jets], spectrum: CommonSpectrum | None, role: str) -> Examples:
        self.inputs.check(rows.block(range(min(rows.count, _SAMPLE_JETS))), self.model)
        census = Census.of(rows)
        is_balanced = (
            isinstance(self.objective, Classification) and self.objective.balance != "none"
        )
        factors = balancing_factors(census.class_weights) if is_balanced else None

        def weights(jets: Jets) -> np.ndarray:
            own = spectrum.weights(jets) if spectrum else weights_of(jets)
            return own if factors is None else own * factors[jets.labels]

        if spectrum:
            total = sum(rows.survey(lambda jets: float(weights(jets).sum())))
        else:
            total = census.weight if factors is None else factors @ census.class_weights
        if not total > 0:
            raise InputError(
                f"the weights of the {rows.count} {role} jets sum to {census.weight:g}; "
                "the sum must be positive"
            )
        # Processes cannot see each other's jets, and their batches must have one shape.
        room = census.usual_particles if cluster.size() == 1 else census.most_particles

        def weighted(jets: Jets) -> Jets:
            jets = jets.cut_like_training(self.inputs.max_particles)
            # Cross sections come in any unit, and the size of the loss should not follow them.
            return replace(jets, weights=weights(jets) * (rows.count / total))

        def labelled(jets: Jets) -> Labelled:
            return Labelled(
                self.inputs.batches(jets, room), self.objective.truth(jets), jets.weights
            )

        if self.inputs.particles or self.inputs.image:
            return Examples(rows, lambda jets: labelled(weighted(jets)))
        # Observables take longer than such a network, so they are not computed in every epoch.
        return Examples(rows.derived(lambda jets: self.inputs.measured(weighted(jets))), labelled)


def _migrated(inputs: Inputs, network: keras.Model) -> Inputs:
    """Format 1 has no coding, but a `flow` lists the PDG codes that it was trained on."""
    for layer in network.layers:
        if isinstance(layer, FlowSum) and "pdg_id" in inputs.particles:
            return replace(inputs, coding=Coding.of_ranked_codes(layer.categories))
    return inputs
