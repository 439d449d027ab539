"""The predictor of the jet task."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Self

import keras
import numpy as np

from hepnets.core.files import Json, PathLike, read_json, reading
from hepnets.data.rows import Columns
from hepnets.errors import InputError
from hepnets.jets.census import Census
from hepnets.jets.jets import Jets
from hepnets.jets.metrics import Digest, measure
from hepnets.jets.objectives import Joint, Objective, judging, objective_from_json, objective_of
from hepnets.jets.taggers.coding import Coding
from hepnets.jets.taggers.decorrelation import HeldOut, decorrelation, fit_decorrelation
from hepnets.jets.taggers.examples import weighted_examples
from hepnets.jets.taggers.exporting import described, test_jets
from hepnets.jets.taggers.heads import OUTPUT_LAYER, logits_in, outputs_on, with_logits
from hepnets.jets.taggers.input_names import SPECTATORS
from hepnets.jets.taggers.inputs import JetInputs
from hepnets.jets.taggers.reweighting import CommonSpectrum
from hepnets.layers.sets.flow_sum import FlowSum
from hepnets.runtime.cache import cached_compilation
from hepnets.runtime.device import on_jax_cpu
from hepnets.training.batches import Examples
from hepnets.training.definitions import definition_of, require_defined
from hepnets.training.interface import Input
from hepnets.training.network import MODEL_FILE, Network, built_body, load_keras_model, shapes_of
from hepnets.training.protocols import History, TrainingOptions
from hepnets.training.recipe import Recipe
from hepnets.training.scanning import scanned
from hepnets.training.streams import Stored, Stream, blockwise, stored

_PREDICT_BATCH_SIZE = 512
_CACHED_IMAGES = 64
_SAMPLE_JETS = 2048  # enough to fix scales from


class Tagger(Network[Jets]):
    """A jet classifier, a regressor or both. Make one with `Tagger.build` or `Tagger.load`.

    Its `network` gives logits or standardised targets, or both as `classes` and `targets`.
    """

    kind = "tagger"
    inputs: JetInputs
    objective: Objective

    _DESCRIPTION_FILE = "tagger.json"

    @classmethod
    @cached_compilation()
    def build(cls, model: str, train: Jets | Stream[Jets], **settings: Any) -> Self:
        """An untrained model, with the classes or targets, features and scales of `train`."""
        definition = definition_of("jets", model)
        settings, rows = definition.settings(settings), stored(train)
        sample = rows.sample(_SAMPLE_JETS)
        if len(sample.pt_gev) == 0:
            raise InputError(f"{sample.origins.paths[0]}: the training jets have no particles")
        inputs = definition.inputs_for(settings)
        settings["decorrelate"] = list(inputs.spectators)  # for "A,B" and "" too
        objective = objective_of(sample, Census.of(rows), settings)
        inputs = inputs.fitted_to(sample, model)
        sample = sample.cut_like_training(inputs.max_particles)
        body = built_body(definition, sample, settings, replace(inputs, spectators=()))
        given, outputs = body.input, outputs_on(body, objective, inputs, sample, model)
        if inputs.spectators:
            given = given | {SPECTATORS: keras.Input(inputs.shapes[SPECTATORS], name=SPECTATORS)}
            layer = decorrelation(HeldOut.of(objective, rows), inputs, sample)
            logits = layer({"logits": logits_in(outputs), SPECTATORS: given[SPECTATORS]})
            outputs = with_logits(outputs, logits)
        return cls(model, settings, inputs, objective, keras.Model(given, outputs, name=model))

    @classmethod
    def load(cls, folder: PathLike) -> Self:
        saved = read_json(path := Path(folder) / cls._DESCRIPTION_FILE)
        with reading(path, "a tagger's description"):
            require_defined("jets", saved["model"], folder)
            network = load_keras_model(Path(folder) / MODEL_FILE)
            inputs, objective = JetInputs.from_json(saved["inputs"]), objective_from_json(saved)
            given = keras.tree.map_structure(lambda output: output.shape[1:], network.output)
            if shapes_of(network) != inputs.shapes or given != objective.shape:
                raise ValueError(f"its inputs or outputs are not those of {MODEL_FILE}")
            if "coding" not in saved["inputs"]:
                inputs = _migrated(inputs, network)
            return cls(saved["model"], saved["settings"], inputs, objective, network)

    def fit(
        self,
        train: Jets | Stream[Jets],
        validation: Jets | Stream[Jets],
        options: TrainingOptions | None = None,
    ) -> History:
        """Train, keep the epoch with the lowest validation loss, and then fit any decorrelation."""
        if not self.inputs.spectators:
            return super().fit(train, validation, options)
        parts, options = (stored(train), stored(validation)), options or TrainingOptions()
        for rows in parts:  # now, and not after the training
            self.inputs.taken(rows.block(range(1)), self.name)
        plain = self._undecorrelated()
        history = plain.fit(*parts, options)
        fit_decorrelation(self.network, self.inputs, plain, *parts, options)
        return history

    @blockwise
    def predict(self, data: Jets) -> Columns:
        """NaN for a jet whose file lacks its constituents."""
        columns = super().predict(data)
        if data.unstored is None:
            return columns
        return {name: np.where(data.unstored, np.nan, values) for name, values in columns.items()}

    def evaluate(self, data: Jets | Stream[Jets]) -> Json:
        """The content of `metrics.json` for labelled jets."""
        found = scanned(self, data, lambda jets: Digest.of_truth(self.objective.aligned(jets)))
        return measure(*found, **judging(self.objective.to_json())) | {"features": self.features}

    @property
    def features(self) -> list[str]:
        """What the model takes of the jets besides their momenta."""
        return self.inputs.features

    @property
    def _recipe(self) -> Recipe:
        recipe = super()._recipe
        if not isinstance(self.objective, Joint):
            return recipe
        if not (isinstance(recipe.loss, dict) and recipe.loss.keys() == {"classes", "targets"}):
            raise InputError(
                f"to learn classes and targets at once, the recipe of {self.name} needs its loss "
                "as a dict, with one under 'classes' and one under 'targets'"
            )
        weights = {"classes": 1.0, "targets": self.settings["target_weight"]}
        return replace(recipe, loss_weights=recipe.loss_weights or weights)

    @property
    def _batch_size(self) -> int:
        return _CACHED_IMAGES if self.inputs.image and on_jax_cpu() else _PREDICT_BATCH_SIZE

    @property
    def _description(self) -> Json:
        own = {"model": self.name, "settings": self.settings, "inputs": asdict(self.inputs)}
        return own | self.objective.to_json()

    def _deployed(self, examples: Any) -> tuple[Jets, dict[str, Input], Columns]:
        jets = test_jets(self.inputs, self.network) if examples is None else examples
        if not isinstance(jets, Jets) or not len(jets):
            raise InputError("the examples for a tagger must be Jets, and at least one")
        jets = replace(jets, max_particles=None)  # so that the model's own cut applies
        arrays = self.inputs.batches(self.inputs.taken(jets, self.name))(slice(None))
        if self.inputs.particles:  # which the exported model cuts itself
            arrays["particles"] = self.inputs.batches(jets)(slice(None))["particles"]
        return jets, described(self.inputs), arrays

    def _examples(self, train: Stored, validation: Stored, loss: Any) -> tuple[Examples, Examples]:
        for rows in (train, validation):
            self.inputs.taken(rows.block(range(min(rows.count, _SAMPLE_JETS))), self.name)
        of_both = [CommonSpectrum.of(train).weights] if self.settings["reweight_pt"] else []
        of_train = [*of_both]
        if self.settings.get("decorrelate"):
            of_train.append(HeldOut.of(self.objective, train).weights)
        return (
            weighted_examples(train, self.inputs, self.objective, of_train, "training"),
            weighted_examples(validation, self.inputs, self.objective, of_both, "validation"),
        )

    def _undecorrelated(self) -> Self:
        """The same layers, up to the decorrelation. Its training still leaves out the `HeldOut`."""
        given = {name: one for name, one in self.network.input.items() if name != SPECTATORS}
        outputs = with_logits(self.network.output, self.network.get_layer(OUTPUT_LAYER).output)
        network = keras.Model(given, outputs, name=self.name)
        return replace(self, inputs=replace(self.inputs, spectators=()), network=network)


def _migrated(inputs: JetInputs, network: keras.Model) -> JetInputs:
    """Format 1 has no coding, but a `flow` lists the PDG codes that it was trained on."""
    for layer in network.layers:
        if isinstance(layer, FlowSum) and "pdg_id" in inputs.particles:
            return replace(inputs, coding=Coding.of_ranked_codes(layer.categories))
    return inputs
