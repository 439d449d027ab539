"""The predictor of the muon task's Keras networks."""

import json
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import keras
import numpy as np

from hepnets.core.errors import InputError
from hepnets.core.files import Json, read_json, reading
from hepnets.data.rows import Columns
from hepnets.muons.inputs import TrackInputs
from hepnets.muons.models.compact import mixture_head
from hepnets.muons.models.exporting import deployed
from hepnets.muons.models.losses import HEAD_LOSSES
from hepnets.muons.tracks import Tracks
from hepnets.runtime.cache import cached_compilation
from hepnets.training.definitions import Definition, require_defined
from hepnets.training.interface import Input, Output
from hepnets.training.keras_files import load_keras_model
from hepnets.training.network import MODEL_FILE, Network, built_body, features_of, shapes_of

_UNSEEN = "NaN for a station combination that training never saw"
_OUTPUTS = {
    "pt": Output(f"the transverse momentum; {_UNSEEN}", "GeV"),
    "pt_low": Output(f"the lower end of the central 68% interval; {_UNSEEN}", "GeV"),
    "pt_high": Output(f"the upper end of the central 68% interval; {_UNSEEN}", "GeV"),
    "charge": Output(f"-1 or 1; {_UNSEEN}", "e"),
}


@dataclass(frozen=True)
class Momentum:
    """The objective of a network whose outputs are heads that have a loss, and columns."""

    loss: dict[str, Any]
    outputs: dict[str, Output]

    @classmethod
    def of(cls, network: keras.Model) -> Self:
        return cls(
            {name: loss for name, loss in HEAD_LOSSES.items() if name in network.output},
            {name: output for name, output in _OUTPUTS.items() if name in network.output},
        )

    def truth(self, rows: Tracks) -> np.ndarray:
        return np.ascontiguousarray(rows.q_over_pt[:, None])

    def columns(self, outputs: Any) -> Columns:
        return {name: outputs[name] for name in self.outputs}


class PtNetwork(Network[Tracks]):
    """A network from raw hits to the muon's pT."""

    kind = "network"
    inputs: TrackInputs

    _IS_SMALL = True
    _DESCRIPTION_FILE = "settings.json"

    @classmethod
    @cached_compilation()
    def build(cls, definition: Definition, sample: Tracks, settings: Json) -> Self:
        """A builder that gives features, and no named outputs, gets the head of `compact`."""
        name, inputs = definition.name, definition.inputs_for(settings)
        body = built_body(definition, inputs.taken(sample, name), settings, inputs)
        if not isinstance(outputs := body.output, dict):
            outputs = mixture_head(features_of(body, name), body.input["hits"], sample)
        network = keras.Model(body.input, outputs, name=name)
        objective = Momentum.of(network)
        if "pt" not in outputs or not (objective.loss or definition.recipe_for(settings).loss):
            raise InputError(f"the outputs of {name} must include 'pt', and one that has a loss")
        return cls(name, settings, inputs, objective, network)

    @classmethod
    def load(cls, folder: Path) -> Self:
        with reading(path := folder / MODEL_FILE, "a Keras model"), zipfile.ZipFile(path) as file:
            name = json.loads(file.read("config.json"))["config"]["name"]
        definition = require_defined("muons", name, folder)
        settings = read_json(folder / cls._DESCRIPTION_FILE)
        settings["learning_rate"] = definition.recipe_for(settings).learning_rate  # format 1: None
        inputs, network = definition.inputs_for(settings), load_keras_model(path)
        if shapes_of(network) != inputs.shapes:
            raise InputError(f"{path} has other inputs than {name} is now defined with")
        return cls(name, settings, inputs, Momentum.of(network), network)

    @property
    def model(self) -> keras.Model:
        """From {"hits": (tracks, slots, 7)}, and perhaps "road", to heads and columns by name."""
        return self.network

    def _deployed(self, examples: Any) -> tuple[Tracks, dict[str, Input], Columns]:
        return deployed(self.inputs, examples)
