"""Which layers can become firmware."""

from typing import Any

from hepnets.core.errors import InputError

# Besides the layers of HGQ2, these only move bits or add them exactly.
_EXACT = ("InputLayer", "Concatenate", "Add")


def _obstacle(model: Any) -> str | None:
    """The first layer of a Keras model that has no fixed-point form, ready for a message."""
    for layer in model.layers:
        kind = type(layer)
        if not (kind.__module__.startswith("hgq.") or kind.__name__ in _EXACT):
            return f"its layer {layer.name!r} ({kind.__name__}) has no fixed-point form"
    return None


def check_convertible(model: Any) -> None:
    if cause := _obstacle(model):
        raise InputError(f"{model.name} cannot be converted: {cause}")


def why_not(predictor: Any) -> str:
    """What keeps a floating-point predictor of either task from being firmware as it is."""
    network = getattr(predictor, "network", None)
    return (network and _obstacle(network)) or "it is not a single network"
