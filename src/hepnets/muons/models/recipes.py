"""How the muon networks are trained. Keyword arguments are settings that users may change."""

import math
from dataclasses import replace
from functools import partial

import keras

from hepnets.core.errors import InputError
from hepnets.layers.graph import GraphConv
from hepnets.muons.models.image import TinyImageConv
from hepnets.muons.models.losses import HEAD_LOSSES
from hepnets.training.fit import Recipe


def study_recipe(model: keras.Model, *, learning_rate: float | None = None) -> Recipe:
    """Adam with weight decay, halved on a plateau as in the study, then cooled down.

    The default rate is 0.005 for a graph network and 0.002 for the wider ones. A soft muon taken
    for a hard one has a huge loss, which at the study's 0.01 and unclipped can kill every unit.
    """
    has_image = any(isinstance(layer, TinyImageConv) for layer in model.layers)
    has_graph = any(isinstance(layer, GraphConv) for layer in model.layers)
    if learning_rate is None:
        learning_rate = 0.005 if has_graph and not has_image else 0.002
    _check_number("learning_rate", learning_rate)
    losses = _losses(model)
    # The convolutions are so costly that more and smaller steps get farther in the same time.
    batch_size = 128 if has_image else 512
    return Recipe(
        loss=losses,
        # The squared error of 1/pT is so small that Adam's epsilon would damp its gradients.
        loss_weights={name: 400.0 if name == "inverse_pt_head" else 1.0 for name in losses},
        optimizer=partial(_adam, learning_rate, 5e-4),
        epochs=30,
        batch_size=batch_size,
        halve_after=3,
        cool_down=0.5,
        rows_per_call=16 * batch_size,
        tile_rows=None if has_graph else batch_size,
        core_rows=64 if has_graph else None,
    )


def multitask_recipe(
    model: keras.Model,
    *,
    learning_rate: float | None = None,
    pt_weight: float = 1.0,
    inverse_pt_weight: float = 400.0,
) -> Recipe:
    """`study_recipe` on a weighted sum of the losses of the two heads."""
    _check_number("pt_weight", pt_weight)  # the pT comes from this head, so it must learn
    _check_number("inverse_pt_weight", inverse_pt_weight, zero_allowed=True)
    weights = {"pt_head": pt_weight, "inverse_pt_head": inverse_pt_weight}
    return replace(study_recipe(model, learning_rate=learning_rate), loss_weights=weights)


def compact_recipe(model: keras.Model, *, learning_rate: float = 0.005) -> Recipe:
    """Adam on the likelihood, with the gradients of rare wild tracks clipped."""
    _check_number("learning_rate", learning_rate)
    return Recipe(
        loss=_losses(model),
        optimizer=partial(_adam, learning_rate, 0.01),
        epochs=60,
        batch_size=512,
        cool_down=0.8,
        rows_per_call=32768,
    )


def _adam(rate: float, weight_decay: float, steps: int) -> keras.optimizers.Optimizer:
    return keras.optimizers.Adam(rate, weight_decay=weight_decay, global_clipnorm=1.0)


def _losses(model: keras.Model) -> dict[str, object]:
    return {name: loss for name, loss in HEAD_LOSSES.items() if name in model.output}


def _check_number(setting: str, value: float, zero_allowed: bool = False) -> None:
    is_number = isinstance(value, int | float) and math.isfinite(value)
    if not (is_number and (value >= 0 if zero_allowed else value > 0)):
        wanted = "zero or positive" if zero_allowed else "positive"
        raise InputError(f"{setting} must be {wanted}, not {value!r}")
