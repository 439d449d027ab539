"""The predictor of the muon task's Keras networks."""

import json
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import keras
import numpy as np

from hepnets.core.files import Json, read_json, reading
from hepnets.data.rows import Columns
from hepnets.errors import InputError, Unsuited
from hepnets.layers import Tensor
from hepnets.muons.alignment import Alignment, report
from hepnets.muons.inputs import TrackInputs
from hepnets.muons.models.combinations import guarded
from hepnets.muons.models.compact import mixture_head
from hepnets.muons.models.exporting import described, test_tracks, with_litter
from hepnets.muons.models.lessons import add_outliers, align_partly
from hepnets.muons.models.losses import HEAD_LOSSES
from hepnets.muons.models.trigger_words import BODY, OFFSETS, SHARE, StandIns, on_trigger_words
from hepnets.muons.stand_ins import copied_hits, with_stand_ins
from hepnets.muons.tracks import Tracks
from hepnets.reporting.content import Section
from hepnets.runtime.cache import cached_compilation
from hepnets.training.batches import Examples, Labelled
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
from hepnets.training.protocols import History, TrainingOptions
from hepnets.training.streams import Stored, Stream

_UNSEEN = "NaN for a station combination that training never saw"
_OUTPUTS = {
    "pt": Output(f"the transverse momentum; {_UNSEEN}", "GeV"),
    "pt_low": Output(f"the lower end of the central 68% interval; {_UNSEEN}", "GeV"),
    "pt_high": Output(f"the upper end of the central 68% interval; {_UNSEEN}", "GeV"),
    "charge": Output(f"-1 or 1; {_UNSEEN}", "e"),
    "dxy": Output(f"the signed distance from the beam, -x sin φ + y cos φ; {_UNSEEN}", "cm"),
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

    def truth(self, rows: Tracks, head: str = "") -> np.ndarray:
        values = rows.dxy_cm if head == "dxy_head" else rows.q_over_pt
        if values is None:
            raise Unsuited(" or ".join(rows.origins.paths), "has no true dxy to learn")
        return np.ascontiguousarray(values[:, None])

    def columns(self, outputs: Any) -> Columns:
        return {name: outputs[name] for name in self.outputs}


class PtNetwork(Network[Tracks]):
    """A network from raw hits to the muon's pT."""

    kind = "network"
    inputs: TrackInputs
    objective: Momentum

    _IS_SMALL = True
    _DESCRIPTION_FILE = "settings.json"

    @classmethod
    @cached_compilation()
    def build(cls, definition: Definition, sample: Tracks, settings: Json) -> Self:
        """A builder that gives features, and no named outputs, gets the head of `compact`."""
        name, inputs = definition.name, definition.inputs_for(settings)
        own_inputs = replace(inputs, words=sample.words)
        sample = with_stand_ins(own_inputs.taken(sample, name))
        body = built_body(definition, sample, settings, inputs.for_builder(sample))
        outputs, hits = body.output, body.input["hits"]
        if not isinstance(outputs, dict):
            outputs = mixture_head(features_of(body, name), hits, sample)
        elif not definition.is_built_in:
            outputs = outputs | guarded(_columns_of(outputs, name), hits, sample)
        if sample.words == "trigger":
            body = keras.Model(body.input, outputs, name=BODY)
            network = on_trigger_words(body, own_inputs, name)
        else:
            network = keras.Model(body.input, outputs, name=name)
        objective, heads = Momentum.of(network), outputs.keys() - _OUTPUTS.keys()
        loss = definition.recipe_for(settings).loss or objective.loss
        if not (loss and isinstance(loss, dict) and loss.keys() <= heads):
            raise InputError(f"the loss of {name} must be a dict by its heads, {sorted(heads)}")
        return cls(name, settings, own_inputs, objective, network)

    @classmethod
    def load(cls, folder: Path) -> Self:
        with reading(path := folder / MODEL_FILE, "a Keras model"), zipfile.ZipFile(path) as file:
            name = json.loads(file.read("config.json"))["config"]["name"]
        definition = require_defined("muons", name, folder)
        settings = read_json(folder / cls._DESCRIPTION_FILE)
        settings["learning_rate"] = definition.recipe_for(settings).learning_rate  # format 1: None
        inputs, network = definition.inputs_for(settings), load_keras_model(path)
        if any(isinstance(layer, StandIns) for layer in network.layers):
            inputs = replace(inputs, words="trigger", sector="sector" in network.input)
        if shapes_of(network) != inputs.shapes:
            raise InputError(f"{path} has other inputs than {name} is now defined with")
        return cls(name, settings, inputs, Momentum.of(network), network)

    @property
    def model(self) -> keras.Model:
        """From {"hits": (tracks, slots, 7)}, and perhaps "road", to heads and columns by name."""
        return self.network

    @property
    def body(self) -> keras.Model:
        """The model without the layers that prepare the trigger's words."""
        return self.network.get_layer(BODY) if self.inputs.words == "trigger" else self.network

    @property
    def alignment(self) -> Alignment | None:
        """The offsets that it subtracts, if it was aligned."""
        return Alignment(self.network.get_layer(OFFSETS).terms) if self.inputs.sector else None

    def aligned(self, alignment: Alignment | None, misalignment: float) -> Self:
        """The same body behind these offsets, told that this share of `misalignment` is left."""
        inputs = replace(self.inputs, sector=alignment is not None)
        network = on_trigger_words(self.body, inputs, self.name, alignment, misalignment)
        return replace(self, inputs=inputs, network=network)

    def as_installed(self, tracks: Tracks) -> Tracks:
        """Simulated tracks, as the detector to which it was aligned would give them.

        Tracks that do not know their misalignment are taken to be that detector's already.
        """
        if self.alignment is None or tracks.misalignment is None:
            return tracks
        is_told = "misalignment" in self.body.input
        return self.alignment.imposed(tracks, self.network.get_layer(SHARE).value if is_told else 1)

    def fit(
        self,
        train: Tracks | Stream[Tracks],
        validation: Tracks | Stream[Tracks],
        options: TrainingOptions | None = None,
    ) -> History:
        """Only the body learns, from hits that `_examples` has prepared for it."""
        if self.inputs.sector:
            raise InputError(f"this {self.name} is aligned; train it first, and align it then")
        return Network.fit(replace(self, network=self.body), train, validation, options)

    def sections(self, record: Json) -> list[Section]:
        return [report.section(record["alignment"])] if "alignment" in record else []

    def _examples(self, train: Stored, validation: Stored, loss: Any) -> tuple[Examples, Examples]:
        def labelled(tracks: Tracks) -> Labelled:
            tracks = self.inputs.taken(tracks, self.name)
            hits = copied_hits(tracks, shapes["hits"][0])
            if self.inputs.robust:
                add_outliers(hits, tracks)
            arrays = {"hits": hits, "road": tracks.road}
            if "misalignment" in shapes:
                arrays["misalignment"] = align_partly(hits, tracks)
            truth = {head: self.objective.truth(tracks, head) for head in loss}
            return Labelled(lambda rows: {name: arrays[name][rows] for name in shapes}, truth)

        shapes = shapes_of(self.network)
        return Examples(train, labelled), Examples(validation, labelled)

    def _deployed(self, examples: Any) -> tuple[Tracks, dict[str, Input], Columns]:
        tracks = test_tracks(self.inputs.words) if examples is None else examples
        if not isinstance(tracks, Tracks) or not len(tracks):
            raise InputError("the examples for a muon model must be Tracks, and at least one")
        arrays = self.inputs.batches(self.inputs.taken(tracks, self.name))(slice(None))
        return tracks, described(self.inputs), arrays | {"hits": with_litter(arrays["hits"])}


def _columns_of(outputs: dict[str, Tensor], model: str) -> dict[str, Tensor]:
    columns = {name: outputs[name] for name in _OUTPUTS if name in outputs}
    if "pt" not in columns or any(len(values.shape) != 1 for values in columns.values()):
        raise InputError(f"{model} must give 'pt', and each column in the shape (tracks,)")
    return columns
