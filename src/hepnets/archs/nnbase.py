"""What the neural architectures share."""

import tempfile
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import keras
import numpy as np
from keras.layers import Dense, InputLayer, Layer

from hepnets.archs import losses, structure
from hepnets.archs.archbase import ArchBase
from hepnets.archs.fitting import callbacks
from hepnets.archs.fitting.arguments import FitPlan, evaluation_data, keras_arguments
from hepnets.archs.fitting.autosave import SavedState
from hepnets.archs.fitting.checks import Checker, is_stream, map_inputs
from hepnets.archs.fitting.feeds import Feed
from hepnets.archs.model import ArchModel
from hepnets.archs.options import CALLBACK_OPTIONS, NetworkOptions, as_list
from hepnets.archs.saving import model_files
from hepnets.core.files import PathLike
from hepnets.errors import InputError
from hepnets.layers.activations import activation_layer
from hepnets.layers.precision import full_precision
from hepnets.runtime.cache import cached_compilation
from hepnets.runtime.forks import pickled_call
from hepnets.training.inference import CompiledModel
from hepnets.training.streams import Mapped

_COMPILE_OPTIONS = ("loss", "optimizer", "metrics", "compile_opts")


class NNBase(ArchBase):
    """A neural architecture: a Keras model, with checked input, checkpoints and fast prediction."""

    options_class: ClassVar[type[NetworkOptions]]
    model: ArchModel

    @abstractmethod
    def _build(self) -> ArchModel:
        """The model that `self.options` describes."""

    @staticmethod
    @abstractmethod
    def _describe(model: ArchModel, hidden: Sequence[structure.LayerGroup]) -> dict[str, Any]:
        """The inverse of `_build`, given the layers that come before the output layer."""

    @abstractmethod
    def _feed(self, inputs: list[Any]) -> Feed:
        """Check one array for each input of the model."""

    def _construct(self, given: list[Mapping[str, Any]]) -> None:
        self.options = self.options_class.parse(given)
        with cached_compilation():
            self._adopt(self._build())
            if self.options.compile:
                self.model.compile(**self.options.compile_opts)
        if self.options.summary:
            self.model.summary()

    @classmethod
    def around(cls, model: ArchModel, **options: Any) -> Self:
        """The architecture of a model that exists, such as one read from a file."""
        *hidden, last = structure.groups([step.layer for step in model.trunk()])
        found = {"output_dim": last.core.units, "output_act": last.activation}
        if model.compiled:
            found |= {"loss": model.loss, "metrics": model.get_compile_config()["metrics"]}
        self = cls.__new__(cls)
        self.options = cls.options_class.parse([cls._describe(model, hidden), found, options])
        self._adopt(model)
        return self

    def _adopt(self, model: ArchModel) -> None:
        self._saved: SavedState | None = None
        self._compiled = {False: CompiledModel(model), True: CompiledModel(model.logit_model())}
        self.model = model

    def _output_layers(self) -> list[Layer]:
        activation = activation_layer(self.options.output_act)
        if self.options.output_dim == 1 and losses.squashing(activation) == "softmax":
            raise InputError(
                "a softmax over output_dim=1 is always 1; use output_act='sigmoid' with "
                "loss='binary_crossentropy', or output_act='linear' with loss='mse'"
            )
        activation.dtype_policy = precision = full_precision()
        name = self.options.name("output")
        return [Dense(self.options.output_dim, name=name, dtype=precision), activation]

    def _checked(self, x: Any) -> Feed:
        names = [tensor.name for tensor in self.model.inputs]
        if isinstance(x, Mapping):
            if set(x) != set(names):
                raise InputError(f"x has the keys {list(x)}; expected {names}")
            return self._feed([x[name] for name in names])
        is_list = isinstance(x, list | tuple) and len(x) == len(names)
        if len(names) == 1:
            is_wrapped = is_list and getattr(x[0], "ndim", 0) == len(self.model.inputs[0].shape)
            return self._feed(list(x) if is_wrapped else [x])
        if not is_list:
            raise InputError(f"x must be a list of {len(names)} inputs: {', '.join(names)}")
        return self._feed(list(x))

    @cached_compilation()
    def fit(self, *args: Any, **kwargs: Any) -> keras.callbacks.History:
        """Train. Takes the arguments of `keras.Model.fit`, and returns its history."""
        self._require_compiled()
        plan = FitPlan.of(keras_arguments(self.model.fit, args, kwargs), self._checked, self.model)
        autosave = callbacks.make_autosave(self.options, plan.validating, self._remember)
        given = as_list(plan.arguments.pop("callbacks", None) or [])
        verbose = plan.arguments.get("verbose", "auto")
        every = callbacks.all_callbacks(self.options, given, autosave, plan.validating, verbose)
        callbacks.check_filepaths(
            autosave, given, lambda: plan.score(self.model, plan.validating, most_steps=1)
        )
        saved = self._saved
        if autosave and autosave.save_best_only and saved and saved.is_at(autosave.filepath):
            on_validation = autosave.monitor.startswith("val_")
            autosave.must_beat(
                saved,
                lambda: callbacks.with_accuracy_names(plan.score(self.model, on_validation)),
                self.model,
            )
        history = self.model.fit(**plan.arguments, callbacks=every)
        if autosave:
            autosave.finish(history)
        return history

    @cached_compilation()
    def evaluate(self, *args: Any, **kwargs: Any) -> Any:
        """The loss and metrics. Takes the arguments of `keras.Model.evaluate`."""
        self._require_compiled()
        given = keras_arguments(self.model.evaluate, args, kwargs)
        checker = Checker(self._checked, self.model)
        data, y, weights = (given.pop(name, None) for name in ("x", "y", "sample_weight"))
        if not is_stream(data):
            data, y, weights = checker.arrays(data, y, weights), None, None
        batches = evaluation_data(data, checker, given.pop("batch_size", None))
        return self.model.evaluate(batches, y, sample_weight=weights, **given)

    def predict(self, X_test: Any, *args: Any, logits: bool = False, **kwargs: Any) -> np.ndarray:
        """The output for each row, or with `logits` what enters the last activation.

        Takes the arguments of `keras.Model.predict`. Arrays are predicted without a progress bar.
        """
        given = keras_arguments(self.model.predict, (X_test, *args), kwargs)
        X_test = given["x"] = iter(x) if isinstance(x := given["x"], Mapped) else x
        model = self.model.logit_model() if logits else self.model
        if is_stream(X_test) and not given.get("callbacks"):
            parts = map_inputs(X_test, lambda x: self.predict(x, logits=logits), given.get("steps"))
            return np.concatenate(parts)
        if is_stream(X_test):
            return model.predict(**given)
        feed = self._checked(X_test)
        if given.get("callbacks") or given.get("steps"):
            return model.predict(**{**given, "x": feed.batch(slice(None))})
        size = feed.prediction_batch_size(given.get("batch_size"))
        return self._compiled[bool(logits)].predict(feed.count, feed.batch, size, feed.filler)

    def compile(self, *args: Any, **kwargs: Any) -> None:
        """Compile the model. Whatever is not given is as the hyperparameters say."""
        given = keras_arguments(keras.Model().compile, args, kwargs)
        self.model.compile(**{**self.options.compile_opts, **given})

    def summary(self, *args: Any, **kwargs: Any) -> None:
        self.model.summary(*args, **kwargs)

    def save(self, filepath: PathLike, *args: Any, **kwargs: Any) -> None:
        """Write the model to one file of any name, for `hepnets.load_model`."""
        self.model.save(filepath, *args, **kwargs)
        self.remember_file(filepath)

    def save_weights(self, filepath: PathLike, *args: Any, **kwargs: Any) -> None:
        self.model.save_weights(filepath, *args, **kwargs)
        self.remember_file(filepath)

    def load_weights(self, filepath: PathLike) -> None:
        """Take the weights from a model file or a weight file, of hepnets or of EnergyFlow."""
        self.model.load_weights(filepath)
        self.remember_file(filepath)

    def remember_file(self, filepath: PathLike) -> None:
        """Note that a file holds the present weights, which a checkpoint there must then beat."""
        self._remember(SavedState.of(self.model, filepath))

    def _remember(self, state: SavedState) -> None:
        # A copy saved elsewhere must not make the model forget its checkpoint.
        own = self.options.filepath
        if not own or Path(own).resolve() in state.paths or self._saved is None:
            self._saved = state

    def _require_compiled(self) -> None:
        if not self.model.compiled:
            raise InputError("the model is not compiled; call compile() first")

    @property
    def layers(self) -> list[Layer]:
        """The layers under EnergyFlow's names and in its order."""
        return [ly for ly in structure.flat_layers(self.model) if not isinstance(ly, InputLayer)]

    @property
    def optimizer(self) -> Any:
        return self.model.optimizer if self.model.compiled else self.options.optimizer

    @property
    def loss(self) -> Any:
        return self.model.loss if self.model.compiled else self.options.loss

    def __setattr__(self, name: str, value: Any) -> None:
        if name in CALLBACK_OPTIONS:
            setattr(self.options, name, value)
        elif name in ("trainable", "stop_training"):
            setattr(self.model, name, value)
        elif name in (option.name for option in fields(self.options_class)):
            raise AttributeError(f"{name} is fixed when the model is built")
        else:
            super().__setattr__(name, value)

    def __reduce__(self) -> tuple:
        own = self._own_objects()
        if "<lambda>" in own:
            raise InputError(
                "a model with a lambda cannot be pickled or copied; define it with def"
            )
        with tempfile.TemporaryDirectory() as folder:
            self.model.save(Path(folder) / "model")
            saved = (Path(folder) / "model").read_bytes()
        # A file keeps how its model was compiled, but not how it is yet to be.
        names = CALLBACK_OPTIONS + (() if self.model.compiled else _COMPILE_OPTIONS)
        settings = {name: getattr(self.options, name) for name in names}
        return pickled_call(_restore, type(self), saved, own, settings, self._saved)

    def _own_objects(self) -> dict[str, Any]:
        """The user's functions and classes in this model, which a file only names."""
        compiled_with = [self.loss, self.optimizer, self.options.compile_opts]
        parts = keras.tree.flatten([*compiled_with, *self.layers])
        parts += [getattr(layer, "activation", None) for layer in self.layers]
        named = [part if hasattr(part, "__name__") else type(part) for part in parts]
        ours = ("builtins", "keras", "hepnets")
        return {part.__name__: part for part in named if part.__module__.split(".")[0] not in ours}


def _restore(
    cls: type[NNBase], saved: bytes, own: dict[str, Any], settings: dict, state: SavedState | None
) -> NNBase:
    with tempfile.TemporaryDirectory() as folder, keras.saving.custom_object_scope(own):
        (Path(folder) / "model").write_bytes(saved)
        with cached_compilation():
            model = model_files.load(Path(folder) / "model", model_files.Kind.NETWORK)
    restored = cls.around(model)
    restored.options = replace(restored.options, **settings)
    restored._saved = state  # noqa: SLF001 (our own)
    return restored
