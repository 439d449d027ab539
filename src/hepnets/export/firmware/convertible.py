"""Which models are in fixed point, and so can become firmware."""

from typing import Any

KIND = "fixed-point"  # of such a predictor, in `run.json`

# Besides the layers of HGQ2, these only move bits or add them exactly.
_EXACT = ("InputLayer", "Concatenate", "Add")


def obstacle(model: Any) -> str | None:
    """The first layer of a Keras model that has no fixed-point form, ready for a message."""
    for layer in model.layers:
        kind = type(layer)
        if not (kind.__module__.startswith("hgq.") or kind.__name__ in _EXACT):
            return f"its layer {layer.name!r} ({kind.__name__}) has no fixed-point form"
    return None


def why_not(predictor: Any) -> str:
    """What keeps a floating-point predictor of either task from being firmware as it is."""
    network = getattr(predictor, "network", None)
    return (network and obstacle(network)) or "it is not a single network"
