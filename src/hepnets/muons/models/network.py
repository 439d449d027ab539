"""The predictor of the muon task's Keras networks."""

import json
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import keras
import numpy as np

from hepnets.core.files import Json, read_json, reading
from hepnets.data.rows import Columns
from hepnets.errors import InputError
from hepnets.layers import Tensor
from hepnets.muons.inputs import TrackInputs
from hepnets.muons.models.combinations import guarded
from hepnets.muons.models.compact import mixture_head
from hepnets.muons.models.exporting import described, test_tracks, with_litter
from hepnets.muons.models.losses import HEAD_LOSSES
from hepnets.muons.tracks import Tracks
from hepnets.runtime.cache import cached_compilation
from hepnets.training.definitions import Definition, require_defined
from hepnets.training.interface import Input, Output
from hepnets.training.network import (
    MODEL_FILE,
    Network,
    built_body,
    features_of,
    load_keras_model,
    shapes_of,
)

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
        outputs, hits = body.output, body.input["hits"]
        if not isinstance(outputs, dict):
            outputs = mixture_head(features_of(body, name), hits, sample)
        elif not definition.is_built_in:
            outputs = outputs | guarded(_columns_of(outputs, name), hits, sample)
        network = keras.Model(body.input, outputs, name=name)
        objective, heads = Momentum.of(network), outputs.keys() - _OUTPUTS.keys()
        loss = definition.recipe_for(settings).loss or objective.loss
        if not (loss and isinstance(loss, dict) and loss.keys() <= heads):
            raise InputError(f"the loss of {name} must be a dict by its heads, {sorted(heads)}")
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
        tracks = test_tracks() if examples is None else examples
        if not isinstance(tracks, Tracks) or not len(tracks):
            raise InputError("the examples for a muon model must be Tracks, and at least one")
        arrays = self.inputs.batches(tracks)(slice(None))
        return tracks, described(self.inputs), arrays | {"hits": with_litter(arrays["hits"])}


def _columns_of(outputs: dict[str, Tensor], model: str) -> dict[str, Tensor]:
    columns = {name: outputs[name] for name in _OUTPUTS if name in outputs}
    if "pt" not in columns or any(len(values.shape) != 1 for values in columns.values()):
        raise InputError(f"{model} must give 'pt', and each column in the shape (tracks,)")
    return columns
