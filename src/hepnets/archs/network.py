"""The Keras model inside every neural architecture."""

from dataclasses import dataclass
from typing import Any

import jax
import keras
from keras import layers, ops

from hepnets.archs.fitting import former_names, losses
from hepnets.archs.fitting.filling import FilledRows, treats_rows_alone
from hepnets.archs.image_chain import ImageChain
from hepnets.archs.saving import storage
from hepnets.archs.structure import flat_layers, producer
from hepnets.core.errors import InputError, unknown_name
from hepnets.core.files import PathLike
from hepnets.layers import Tensor
from hepnets.runtime.compiler_options import step_options
from hepnets.runtime.core_steps import StepByCore
from hepnets.runtime.device import on_jax_cpu
from hepnets.runtime.initial_weights import weights_drawn_on_host

_IMAGES_IN_A_TILE = 32


@dataclass
class _Head:
    """The model split before its last activation. Kept apart so that Keras does not save it."""

    body: keras.Model
    activation: layers.Layer
    loss_name: str | None = None
    loss_takes_logits: bool = False
    logits: Tensor = None  # of the latest call
    output: Tensor = None
    loss: Tensor = 0.0


@keras.saving.register_keras_serializable("hepnets")
class Network(keras.Model):
    """A functional model that ends in an activation layer.

    It differs from a plain one in four ways: cross-entropies are computed from the logits, class
    numbers serve as labels, `get_layer` looks inside Φ, and files are written atomically under
    any name.
    """

    train_function: Any

    def _head(self) -> _Head:
        if "_split" not in vars(self):
            activation, (logits,) = producer(self.outputs[0])
            kind = ImageChain if len(self.inputs[0].shape) == 4 else keras.Model
            self._split = _Head(kind(self.input, logits), activation)
        return self._split

    def logit_model(self) -> keras.Model:
        """The same layers without the last activation."""
        return self._head().body

    def call(self, inputs: Any, training: bool | None = None, mask: Any = None) -> Tensor:
        head = self._head()
        logits = head.body.call(inputs, training=training, mask=mask)
        output = head.activation(logits, training=training)
        head.logits, head.output = logits, output
        return output

    def compile(self, optimizer: Any = "rmsprop", loss: Any = None, **kwargs: Any) -> None:
        head, loss = self._head(), former_names.loss(loss)
        name = losses.builtin_name(loss)
        if name and "categorical" in name and self.output_shape[-1] == 1:
            raise InputError(
                f"{name} needs an output_dim of at least 2; with one output use "
                "loss='binary_crossentropy' (output_act='sigmoid') or loss='mse'"
            )
        cross_entropy = losses.cross_entropy_for(name, self.output_shape[-1])
        for key in ("metrics", "weighted_metrics"):
            if isinstance(kwargs.get(key), list | tuple):
                kwargs[key] = [former_names.metric(given, cross_entropy) for given in kwargs[key]]
        stable = losses.on_logits(loss, head.activation)
        super().compile(optimizer, stable or loss, **kwargs)
        head.loss_name, head.loss_takes_logits = name, stable is not None
        # What is shown and saved must be right for a plain Keras model too.
        self.loss = loss
        self._compile_config.config["loss"] = loss

    def compile_from_config(self, config: dict[str, Any]) -> None:
        self.compile(**keras.saving.deserialize_keras_object(config))
        self.optimizer.build(self.trainable_variables)

    def loss_name(self) -> str | None:
        """The name of the Keras loss in use, or None for the user's own."""
        return self._head().loss_name

    def compute_loss(
        self,
        x: Any = None,
        y: Tensor = None,
        y_pred: Tensor = None,
        sample_weight: Tensor = None,
        training: bool = True,
    ) -> Tensor:
        head = self._head()
        if head.loss_takes_logits:
            y_pred = head.logits if y_pred is head.output else self._logits_of(y_pred)
        weights = self._loss_weights_of(sample_weight)
        return super().compute_loss(x, self._conformed(y), y_pred, weights, training)

    def compute_metrics(self, x: Any, y: Tensor, y_pred: Tensor, sample_weight: Any = None) -> Any:
        if not isinstance(sample_weight, FilledRows):
            return super().compute_metrics(x, self._conformed(y), y_pred, sample_weight)
        sample_weight.update_metrics(self, self._head().loss, self._conformed(y), y_pred)
        return self.get_metrics_result()

    def _update_metrics_variables(self, variables: Any, loss: Tensor, *batch: Any) -> Any:
        self._head().loss = loss
        try:
            return super()._update_metrics_variables(variables, loss, *batch)
        finally:
            self._head().loss = 0.0

    def make_train_function(self, force: bool = False) -> None:
        """Keras's step, scheduled for a CPU where the rows are sets or images."""
        is_new = force or self.train_function is None
        super().make_train_function(force)
        is_plain = self.jit_compile and not (self.run_eagerly or keras.distribution.distribution())
        is_ours = is_new and is_plain and self.steps_per_execution == 1 and on_jax_cpu()
        if not is_ours or all(x.ndim < 3 for x in self.inputs):
            return
        step: Any = jax.jit(self.train_step, donate_argnums=0, compiler_options=step_options(self))
        if losses.is_mean(self.loss) and treats_rows_alone(self):
            tile_rows = _IMAGES_IN_A_TILE if self.inputs[0].ndim == 4 else None
            step = StepByCore(self, step, self._loss_weights_of, tile_rows)
        self.train_function = lambda state, batches: step(state, next(batches))

    def _loss_weights_of(self, sample_weight: Any) -> Any:
        is_filled = isinstance(sample_weight, FilledRows)
        return sample_weight.for_loss(self.loss) if is_filled else sample_weight

    def _symbolic_build(self, *args: Any, **kwargs: Any) -> None:
        with weights_drawn_on_host():  # the optimizer's and the metrics'
            super()._symbolic_build(*args, **kwargs)

    def _logits_of(self, probabilities: Tensor) -> Tensor:
        epsilon = keras.config.epsilon()
        clipped = ops.clip(probabilities, epsilon, 1 - epsilon)
        if losses.squashing(self._head().activation) == "softmax":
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
        if name not in by_name:
            raise unknown_name("layer", name, by_name)
        return by_name[name]

    def save(self, filepath: PathLike, overwrite: bool = True, **kwargs: Any) -> None:
        """Write the model and its optimizer's state in the `.keras` format, whatever the suffix."""
        if self.compiled and self.optimizer and not self.optimizer.built:
            self.optimizer.build(self.trainable_variables)  # loading expects its variables
        storage.save_model(self, filepath, overwrite, **kwargs)

    def save_weights(self, filepath: PathLike, overwrite: bool = True) -> None:
        storage.save_weights(self, filepath, overwrite)

    def load_weights(self, filepath: PathLike) -> None:
        """Take the weights from a model file or a weight file, of hepnets or of EnergyFlow."""
        storage.load_weights(self, filepath)
