"""Keras's own losses: their names in Keras 2, the labels they take, and their forms on logits."""

from typing import Any

import keras
import numpy as np
from keras import losses

from hepnets.errors import InputError

_CROSS_ENTROPIES = {
    "categorical_crossentropy": (losses.CategoricalCrossentropy, "softmax"),
    "sparse_categorical_crossentropy": (losses.SparseCategoricalCrossentropy, "softmax"),
    "binary_crossentropy": (losses.BinaryCrossentropy, "sigmoid"),
}
_RENAMED = {
    "huber_loss": "huber",
    "kullback_leibler_divergence": "kl_divergence",
    "logcosh": "log_cosh",
}
_NOW_ONLY_LOSSES = ("kullback_leibler_divergence", "log_cosh", "logcosh")


def current_loss(given: Any) -> Any:
    """A loss as Keras 3 takes it, which may have been given by its name in Keras 2."""
    return _RENAMED.get(given, given) if isinstance(given, str) else given


def current_metric(given: Any, cross_entropy: str) -> Any:
    """The same for a metric, which keeps its name. `cross_entropy` is what 'ce' stands for."""
    if not (isinstance(given, str) and given in (*_NOW_ONLY_LOSSES, "ce", "crossentropy")):
        return given
    name = cross_entropy if given in ("ce", "crossentropy") else current_loss(given)
    return keras.metrics.MeanMetricWrapper(losses.get(name), name=given)


def builtin_name(loss: Any) -> str | None:
    """The name of the Keras function behind a loss, or None for a loss of the user's own."""
    if isinstance(loss, list | tuple) and len(loss) == 1:
        return builtin_name(loss[0])
    if not (isinstance(loss, str) or callable(loss)):
        return None
    function = getattr(losses.get(loss), "fn", losses.get(loss))
    from_keras = (getattr(function, "__module__", None) or "").startswith("keras.")
    return getattr(function, "__name__", None) if from_keras else None


def cross_entropy_for(loss_name: str | None, outputs: int) -> str:
    """The name of the cross-entropy that takes the same labels as this loss."""
    if (loss_name or "").startswith("sparse"):
        return "sparse_categorical_crossentropy"
    return "binary_crossentropy" if outputs == 1 else "categorical_crossentropy"


def is_mean(loss: Any) -> bool:
    """Whether a loss divides by the number of rows, as it does by default."""
    reduction = getattr(keras.tree.flatten(loss)[0], "reduction", "mean")
    return reduction in ("mean", "sum_over_batch_size")


def squashing(layer: keras.layers.Layer) -> str | None:
    """The name of a layer's activation function, such as 'softmax'."""
    if isinstance(layer, keras.layers.Softmax):
        return "softmax"
    return getattr(getattr(layer, "activation", None), "__name__", None)


def on_logits(loss: Any, activation: keras.layers.Layer) -> losses.Loss | None:
    """The same cross-entropy as a function of what enters `activation`, if there is one.

    On probabilities Keras clips, so a confidently wrong network would get no gradient at all.
    """
    kind, needs = _CROSS_ENTROPIES.get(builtin_name(loss) or "", (None, None))
    if kind is None or squashing(activation) != needs:
        return None
    (loss,) = keras.tree.flatten(loss)
    if isinstance(loss, losses.Loss) and type(loss) is not kind:
        return None  # a subclass may compute anything
    config = loss.get_config() if isinstance(loss, kind) else {}
    return kind.from_config({**config, "from_logits": True})


def are_class_numbers(loss_name: str | None, shape: tuple, outputs: int) -> bool:
    """Whether labels of this shape number the classes. Raises if they cannot suit the loss.

    A loss of the user's own may pack anything into the labels, so it is not second-guessed.
    """
    if loss_name is None:
        return False
    one_column = tuple(shape[1:]) in ((), (1,))
    if one_column and "categorical" in loss_name:
        return True
    fits = tuple(shape[1:]) == (outputs,) or (one_column and outputs == 1)
    if not fits or loss_name.startswith("sparse"):
        expected = "(rows,)" if loss_name.startswith("sparse") else f"(rows, {outputs})"
        raise InputError(
            f"labels of shape {tuple(shape)} do not suit {loss_name} with output_dim={outputs}; "
            f"expected {expected}"
        )
    return False


def check_label_values(loss_name: str | None, labels: np.ndarray, outputs: int, what: str) -> None:
    if are_class_numbers(loss_name, labels.shape, outputs):
        bad = (labels < 0) | (labels >= outputs) | (labels % 1 != 0)
        expected = f"a class number from 0 to {outputs - 1}"
    elif loss_name in _CROSS_ENTROPIES:
        bad, expected = labels < 0, "a probability"
    else:
        return
    if loss_name == "binary_crossentropy":
        bad |= labels > 1
    if bad.any():
        position = np.argwhere(bad)[0]
        raise InputError(f"{what}{position.tolist()} is {labels[*position]:g}; expected {expected}")
