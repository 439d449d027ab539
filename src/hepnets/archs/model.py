"""The Keras model inside every neural architecture."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import keras
from keras import layers, ops

from hepnets.archs import losses
from hepnets.archs.image_chain import ImageChain
from hepnets.archs.saving import model_files
from hepnets.archs.structure import flat_layers, trunk
from hepnets.core.files import PathLike
from hepnets.errors import InputError, check_choice
from hepnets.layers import Tensor
from hepnets.runtime.core_steps import StepByCore
from hepnets.runtime.device import on_jax_cpu
from hepnets.runtime.filled_batches import FilledWeights, step_on_real_rows
from hepnets.runtime.forks import require_living_jax
from hepnets.runtime.keras_graph import Call, layers_inside
from hepnets.runtime.keras_internals import replace_step, trainer_is_known
from hepnets.runtime.programs import Program

_IMAGES_IN_A_TILE = 32
_BY_ROW = ("crossentropy", "mean_", "huber", "log_cosh")  # in the names of losses


@dataclass
class _Head:
    """The model split before its last activation. Keras would save these as attributes of it."""

    trunk: list[Call]
    body: keras.Model
    activation: layers.Layer
    loss_name: str | None = None
    loss_takes_logits: bool = False
    metrics_are_named: bool = False
    logits: Tensor = None  # of the latest call
    output: Tensor = None


@keras.saving.register_keras_serializable("hepnets", "Network")
class ArchModel(keras.Model):
    """A functional model that ends in an activation layer.

    It differs from a plain one in four ways: cross-entropies are computed from the logits, class
    numbers serve as labels, `get_layer` looks inside Φ, and files are written atomically under
    any name.
    """

    train_function: Any

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        calls = trunk(self)
        kind = ImageChain if self.inputs[0].ndim == 4 else keras.Model
        self._head = _Head(calls, kind(self.input, calls[-1].inputs[0]), calls[-1].layer)

    def trunk(self) -> list[Call]:
        """The calls on the way from the main input to the output."""
        return self._head.trunk

    def logit_model(self) -> keras.Model:
        """The same layers without the last activation."""
        return self._head.body

    def call(self, inputs: Any, training: bool | None = None, mask: Any = None) -> Tensor:
        head = self._head
        logits = head.body.call(inputs, training=training, mask=mask)
        output = head.activation(logits, training=training)
        head.logits, head.output = logits, output
        return output

    def compile(self, optimizer: Any = "rmsprop", loss: Any = None, **kwargs: Any) -> None:
        head, loss = self._head, losses.current_loss(loss)
        name = losses.builtin_name(loss)
        if name and "categorical" in name and self.output_shape[-1] == 1:
            raise InputError(
                f"{name} needs an output_dim of at least 2; with one output use "
                "loss='binary_crossentropy' (output_act='sigmoid') or loss='mse'"
            )
        cross_entropy = losses.cross_entropy_for(name, self.output_shape[-1])
        for key in ("metrics", "weighted_metrics"):
            if isinstance(kwargs.get(key), list | tuple):
                kwargs[key] = [losses.current_metric(given, cross_entropy) for given in kwargs[key]]
        metrics = keras.tree.flatten([kwargs.get("metrics"), kwargs.get("weighted_metrics")])
        stable = losses.on_logits(loss, head.activation)
        super().compile(optimizer, stable or loss, **kwargs)
        head.loss_name, head.loss_takes_logits = name, stable is not None
        head.metrics_are_named = all(isinstance(metric, str | None) for metric in metrics)
        self.loss = loss

    def get_compile_config(self) -> dict[str, Any]:
        """With the loss as it was given, which is the right one for a plain Keras model too."""
        config = super().get_compile_config()
        return config and {**config, "loss": keras.saving.serialize_keras_object(self.loss)}

    def compile_from_config(self, config: dict[str, Any]) -> None:
        self.compile(**keras.saving.deserialize_keras_object(config))
        self.optimizer.build(self.trainable_variables)

    def loss_name(self) -> str | None:
        """The name of the Keras loss in use, or None for the user's own."""
        return self._head.loss_name

    def treats_rows_alone(self) -> bool:
        """Whether the layers and the loss are known to treat each row on its own."""
        return (
            any(part in (self.loss_name() or "") for part in _BY_ROW)
            and type(keras.tree.flatten(self.loss)[0]).__module__.startswith(("keras.", "builtins"))
            and all(map(_is_by_row, [self, *layers_inside(self)]))
        )

    def ignores_filler(self) -> bool:
        """Whether rows that only fill a batch up are known to change nothing, metrics included."""
        return self._head.metrics_are_named and self.treats_rows_alone()

    def compute_loss(
        self,
        x: Any = None,
        y: Tensor = None,
        y_pred: Tensor = None,
        sample_weight: Tensor = None,
        training: bool = True,
    ) -> Tensor:
        head = self._head
        if head.loss_takes_logits:
            y_pred = head.logits if y_pred is head.output else self._logits_of(y_pred)
        if isinstance(filled := sample_weight, FilledWeights):
            sample_weight = filled.for_mean() if losses.is_mean(self.loss) else filled.weights
        return super().compute_loss(x, self._conformed(y), y_pred, sample_weight, training)

    def compute_metrics(self, x: Any, y: Tensor, y_pred: Tensor, sample_weight: Any = None) -> Any:
        update = partial(super().compute_metrics, x)
        if not isinstance(sample_weight, FilledWeights):
            return update(self._conformed(y), y_pred, sample_weight)
        sample_weight.update_metrics(self, update, self._conformed(y), y_pred)
        return self.get_metrics_result()

    def train_step(self, *arguments: Any) -> Any:
        return step_on_real_rows(self, super().train_step, *arguments)

    def test_step(self, *arguments: Any) -> Any:
        return step_on_real_rows(self, super().test_step, *arguments)

    def make_train_function(self, force: bool = False) -> None:
        """Keras's step, scheduled for a CPU where the rows are sets or images."""
        require_living_jax()
        is_new = force or self.train_function is None
        super().make_train_function(force)
        is_plain = self.jit_compile and not (self.run_eagerly or keras.distribution.distribution())
        is_ours = is_new and is_plain and self.steps_per_execution == 1 and on_jax_cpu()
        if not is_ours or all(x.ndim < 3 for x in self.inputs) or not trainer_is_known(self):
            return
        step: Any = Program(self.train_step, donate_argnums=0)
        if losses.is_mean(self.loss) and self.treats_rows_alone():
            tile_rows = _IMAGES_IN_A_TILE if self.inputs[0].ndim == 4 else None
            step = StepByCore(self, step, tile_rows)
        replace_step(self, step)

    def _logits_of(self, probabilities: Tensor) -> Tensor:
        epsilon = keras.config.epsilon()
        clipped = ops.clip(probabilities, epsilon, 1 - epsilon)
        if losses.squashing(self._head.activation) == "softmax":
            return ops.log(clipped)
        return ops.log(clipped) - ops.log1p(-clipped)

    def _conformed(self, labels: Tensor) -> Tensor:
        """Labels in the shape that the loss and the metrics expect."""
        name, outputs = self.loss_name(), self.output_shape[-1]
        if name is None or not losses.are_class_numbers(name, labels.shape, outputs):
            return labels
        if name.startswith("sparse"):
            return labels
        one_hot = ops.equal(ops.reshape(labels, (-1, 1)), ops.arange(outputs))
        # A number that is no class makes the loss NaN, which stops the fit, rather than 0.
        return ops.cast(one_hot, "float32") / ops.sum(one_hot, axis=-1, keepdims=True)

    def get_layer(self, name: str | None = None, index: int | None = None) -> layers.Layer:
        if name is None or index is not None:
            return super().get_layer(name, index)
        by_name = {layer.name: layer for layer in flat_layers(self)}
        check_choice("layer", name, by_name)
        return by_name[name]

    def save(self, filepath: PathLike, overwrite: bool = True, **kwargs: Any) -> None:
        """Write the model and its optimizer's state in the `.keras` format, whatever the suffix."""
        if self.compiled and self.optimizer and not self.optimizer.built:
            self.optimizer.build(self.trainable_variables)  # loading expects its variables
        model_files.save_model(self, filepath, overwrite, **kwargs)

    def save_weights(self, filepath: PathLike, overwrite: bool = True) -> None:
        model_files.save_weights(self, filepath, overwrite)

    def load_weights(self, filepath: PathLike) -> None:
        """Take the weights from a model file or a weight file, of hepnets or of EnergyFlow."""
        model_files.load_weights(self, filepath)


# Keras files the weights of a model that is nested in another under the name of its class.
ArchModel.__name__ = "Network"


def _is_by_row(layer: layers.Layer) -> bool:
    parts = (type(layer), getattr(layer, "activation", None) or type(layer))
    return (
        all(getattr(part, "__module__", "").startswith(("keras.", "hepnets.")) for part in parts)
        and not isinstance(layer, layers.BatchNormalization | layers.Lambda)
        and layer.activity_regularizer is None
    )
