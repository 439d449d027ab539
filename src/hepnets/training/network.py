"""The predictor of every Keras network, for jets and muons alike."""

import json
import zipfile
from collections.abc import Collection
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Protocol

import keras

from hepnets.core.files import Json, PathLike, atomic_path, reading, write_json
from hepnets.core.settings import called
from hepnets.data.rows import Columns, Data
from hepnets.errors import InputError
from hepnets.runtime.cache import cached_compilation
from hepnets.runtime.forks import pickled_call
from hepnets.training.batches import Examples, Labelled
from hepnets.training.definitions import Definition, definition_of
from hepnets.training.fit import fit_network
from hepnets.training.inference import CompiledModel
from hepnets.training.interface import Input, Interface, Output
from hepnets.training.protocols import History, Inputs, Predictor, TrainingOptions
from hepnets.training.recipe import Recipe
from hepnets.training.streams import Stored, Stream, blockwise, stored

MODEL_FILE = "model.keras"


class Objective(Protocol):
    """What a network learns, and all that happens after its last layer."""

    @property
    def loss(self) -> Any:
        """As for `Model.compile`. A dict names the outputs that training uses."""

    @property
    def outputs(self) -> dict[str, Output]:
        """The predicted columns."""

    def truth(self, rows: Any) -> Any:
        """What the loss compares the network's outputs with."""

    def columns(self, outputs: Any) -> Columns:
        """From NumPy outputs, or from JAX's while the model is exported."""


@dataclass(frozen=True, repr=False, eq=False)
class Network(Predictor[Data]):
    """A Keras model between its inputs and its objective. Each task has a subclass."""

    name: str
    settings: Json
    inputs: Inputs
    objective: Objective
    network: keras.Model

    _IS_SMALL: ClassVar[bool] = False  # see `CompiledModel`
    _DESCRIPTION_FILE: ClassVar[str]

    def fit(
        self,
        train: Data | Stream[Data],
        validation: Data | Stream[Data],
        options: TrainingOptions | None = None,
    ) -> History:
        """Train, and keep the weights of the epoch with the lowest validation loss."""
        recipe = self._recipe
        examples = self._examples(stored(train), stored(validation), recipe.loss)
        options = options or TrainingOptions()
        return fit_network(self._giving(recipe.loss), *examples, recipe, options)

    @blockwise
    def predict(self, data: Data) -> Columns:
        """The objective's columns, with one value for each row, in order."""
        data = self.inputs.taken(data, self.name)
        outputs = self._compiled.predict(len(data), self.inputs.batches(data), self._batch_size)
        return self.objective.columns(outputs)

    def interface(self, examples: Data | None) -> Interface:
        rows, described, arrays = self._deployed(examples)
        outputs = self.objective.outputs

        def function(given: dict[str, Any]) -> list[Any]:
            found = self.network(self.inputs.prepared(given), training=False)
            return list(self.objective.columns(found).values())

        return Interface(self.name, described, outputs, function, arrays, self.predict(rows))

    def save(self, folder: PathLike) -> None:
        """Write `model.keras`, without the optimizer's state, and a description as JSON."""
        with atomic_path(Path(folder) / MODEL_FILE) as scratch:
            self.network.save(scratch)
        write_json(Path(folder) / self._DESCRIPTION_FILE, self._description)

    def count_params(self) -> int:
        return self.network.count_params()

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.name}, {self.count_params():,} parameters>"

    def __reduce__(self) -> tuple:
        """Without the compiled model, whose weights would come apart from the network's."""
        return pickled_call(type(self), *(getattr(self, field.name) for field in fields(self)))

    @property
    def _recipe(self) -> Recipe:
        recipe = definition_of(self.inputs.task, self.name).recipe_for(self.settings)
        return replace(recipe, loss=recipe.loss or self.objective.loss)

    @property
    def _batch_size(self) -> int:
        """For prediction."""
        return 1024

    @property
    def _description(self) -> Json:
        return self.settings

    def _deployed(self, examples: Any) -> tuple[Data, dict[str, Input], Columns]:
        """Test rows, the exported model's inputs, and the arrays that a user would give it."""
        raise NotImplementedError

    def _examples(self, train: Stored, validation: Stored, loss: Any) -> tuple[Examples, Examples]:
        def labelled(rows: Data) -> Labelled:
            truth = dict.fromkeys(loss, self.objective.truth(rows))
            return Labelled(self.inputs.batches(self.inputs.taken(rows, self.name)), truth)

        return Examples(train, labelled), Examples(validation, labelled)

    @cached_property
    def _compiled(self) -> CompiledModel:
        return CompiledModel(self._giving(self.objective.outputs), self._IS_SMALL)

    def _giving(self, names: Collection[str]) -> keras.Model:
        """The same layers. If `names` are some of several outputs, it has only those."""
        chosen = output = self.network.output
        if isinstance(output, dict) and output.keys() >= set(names):
            chosen = {name: output[name] for name in names}
        return keras.Model(self.network.input, chosen, name=self.name)


def load_keras_model(path: Path) -> keras.Model:
    """The layers and weights, uncompiled. Their classes must already be imported."""
    with reading(path, "a Keras model"), cached_compilation():
        zipfile.ZipFile(path).close()  # Keras would call a truncated file missing
        return keras.saving.load_model(path, compile=False)


def built_body(definition: Definition, sample: Any, settings: Json, inputs: Inputs) -> keras.Model:
    """The builder's Keras model. What would fail after the training is refused now."""
    body = called(definition.builder, settings, sample)
    if not isinstance(body, keras.Model):
        raise InputError(f"the builder of {definition.name} must give a keras.Model, not {body!r}")
    if shapes_of(body) != inputs.shapes:
        raise InputError(
            f"the network of {definition.name} must take the placeholders of its inputs, "
            f"{inputs.shapes}, but takes {shapes_of(body)}"
        )
    if not definition.is_built_in:
        try:
            config = json.dumps(keras.saving.serialize_keras_object(body))
            keras.saving.deserialize_keras_object(json.loads(config))
        except (NotImplementedError, TypeError, ValueError) as error:
            cause = str(error).strip().rpartition("Exception encountered: ")[2].partition("\n")[0]
            raise InputError(
                f"a saved {definition.name} would not open again ({cause[:200]}); a layer of your "
                "own needs get_config and @keras.saving.register_keras_serializable()"
            ) from error
    return body


def shapes_of(network: keras.Model) -> Any:
    """Of one row of each input."""
    return keras.tree.map_structure(lambda x: x.shape[1:], getattr(network, "input", []))


def features_of(body: keras.Model, model: str) -> Any:
    """The tensor on which a task puts its own output layers."""
    if len(getattr(body.output, "shape", ())) != 2:
        raise InputError(f"the network of {model} must give (rows, features), not {body.output}")
    return body.output
