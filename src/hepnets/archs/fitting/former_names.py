"""Losses and metrics under the names that Keras 2 knew and Keras 3 does not."""

from typing import Any

import keras

_RENAMED = {
    "huber_loss": "huber",
    "kullback_leibler_divergence": "kl_divergence",
    "logcosh": "log_cosh",
}
_NOW_ONLY_LOSSES = ("kullback_leibler_divergence", "log_cosh", "logcosh")


def loss(given: Any) -> Any:
    return _RENAMED.get(given, given) if isinstance(given, str) else given


def metric(given: Any, cross_entropy: str) -> Any:
    """It is logged under the name given. `cross_entropy` is the kind that suits the labels."""
    if not (isinstance(given, str) and given in (*_NOW_ONLY_LOSSES, "ce", "crossentropy")):
        return given
    name = cross_entropy if given in ("ce", "crossentropy") else loss(given)
    return keras.metrics.MeanMetricWrapper(keras.losses.get(name), name=given)
