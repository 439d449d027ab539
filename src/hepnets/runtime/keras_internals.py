"""What the faster training steps need of Keras's JAX trainer, beyond its documented interface.

A caller asks `trainer_is_known` first, and otherwise leaves the step to Keras.
"""

import inspect
from collections.abc import Callable
from typing import Any

import jax
import keras

# From (trainable, non-trainable, optimizer and metric values) and a batch to logs and new values.
Step = Callable[[Any, Any], tuple[Any, Any]]

_LOSS_ARGUMENTS = (
    "(trainable_variables, non_trainable_variables, metrics_variables, x, y, sample_weight, "
    "training=False, optimizer_variables=None)"
)


def trainer_is_known(model: keras.Model) -> bool:
    """Whether the two functions below can work on this compiled model."""
    keras.Model.make_train_function(model)
    functions = getattr(model, "compute_loss_and_updates", lambda: None), model.train_function
    return [str(inspect.signature(f)) for f in functions] == [_LOSS_ARGUMENTS, "(state, iterator)"]


def replace_step(model: keras.Model, step: Step) -> None:
    """Make `fit` and `train_on_batch` call `step`, which they would otherwise compile as one."""
    model.train_function = lambda state, iterator: step(state, next(iterator))


def loss_gradients(model: keras.Model, state: tuple, batch: tuple) -> tuple:
    """The gradients, the loss, the outputs and the new non-trainable values of one batch."""
    trainable, fixed, optimizer, metrics = state
    gradients, (loss, y_pred, fixed, _) = jax.grad(model.compute_loss_and_updates, has_aux=True)(
        trainable, fixed, metrics, *batch, True, optimizer
    )
    return gradients, loss, y_pred, fixed
