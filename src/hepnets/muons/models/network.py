"""A Keras muon model as a predictor."""

from collections.abc import Callable
from pathlib import Path

import jax
import keras
import numpy as np

from hepnets.core.files import Json, atomic_path, write_json
from hepnets.data.origins import Rows
from hepnets.data.rows import Columns
from hepnets.muons.tracks import Tracks
from hepnets.runtime.forks import pickled_call
from hepnets.training.batches import Examples, Labelled
from hepnets.training.fit import Recipe, fit_network
from hepnets.training.inference import CompiledModel
from hepnets.training.protocols import History, TrainingOptions
from hepnets.training.streams import Stream, blockwise, stored

MODEL_FILE = "model.keras"
SETTINGS_FILE = "settings.json"
_COLUMNS = ("pt", "pt_low", "pt_high", "charge")
_PREDICT_ROWS = 1024

# Handing one track to JAX's worker thread takes as long as the network does. JAX reads this at
# its first computation; after that it changes nothing.
jax.config.update("jax_cpu_enable_async_dispatch", False)


class Network:
    """`model` maps raw hits to named outputs: heads that have a loss, and columns to predict."""

    kind = "network"

    def __init__(self, model: keras.Model, recipe: Recipe, settings: Json) -> None:
        self.model = model
        self.recipe = recipe
        self.settings = settings
        self._slots = model.input["hits"].shape[1]
        self._sees_road = "road" in model.input
        self._columns = [name for name in _COLUMNS if name in model.output]
        self._compiled = CompiledModel(self._giving(self._columns), small=True)

    def fit(
        self,
        train: Tracks | Stream[Tracks],
        validation: Tracks | Stream[Tracks],
        options: TrainingOptions,
    ) -> History:
        trained = self._giving(list(self.recipe.loss))
        train_examples = Examples(stored(train), self._labelled)
        validation_examples = Examples(stored(validation), self._labelled)
        return fit_network(trained, train_examples, validation_examples, self.recipe, options)

    @blockwise
    def predict(self, data: Tracks) -> Columns:
        outputs = self._compiled.predict(len(data), self._inputs(data), _PREDICT_ROWS)
        return {name: outputs[name] for name in self._columns}

    def save(self, folder: Path) -> None:
        with atomic_path(folder / MODEL_FILE) as scratch:
            self.model.save(scratch)
        write_json(folder / SETTINGS_FILE, self.settings)

    def count_params(self) -> int:
        return self.model.count_params()

    def __reduce__(self) -> tuple:
        """Pickled each on its own, the models made of these layers would not share weights."""
        return pickled_call(type(self), self.model, self.recipe, self.settings)

    def _giving(self, outputs: list[str]) -> keras.Model:
        """The same layers with some of the outputs."""
        chosen = {name: self.model.output[name] for name in outputs}
        return keras.Model(self.model.input, chosen, name=self.model.name)

    def _inputs(self, tracks: Tracks) -> Callable[[Rows], dict[str, np.ndarray]]:
        hits = tracks.slot_hits(self._slots)
        if self._sees_road:
            return lambda rows: {"hits": hits[rows], "road": tracks.road[rows]}
        return lambda rows: {"hits": hits[rows]}

    def _labelled(self, tracks: Tracks) -> Labelled:
        truth = np.ascontiguousarray(tracks.q_over_pt[:, None])
        return Labelled(self._inputs(tracks), dict.fromkeys(self.recipe.loss, truth))
