"""The table of jet models, and their settings."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import keras

from hepnets.core.errors import unknown_name
from hepnets.core.files import Json
from hepnets.core.settings import defaults_of
from hepnets.jets.jets import JET_FEATURES, PARTICLE_FEATURES
from hepnets.jets.taggers import flow, networks
from hepnets.training.fit import Recipe
from hepnets.training.protocols import TrainingOptions

OUTPUT_LAYER = "output"

_FEWEST_STEPS = 1000  # a small sample gets more epochs, up to the next number
_MOST_EPOCHS = 100
_WARM_UP_SHARE = 0.05


@dataclass(frozen=True)
class Model:
    builder: Callable[..., networks.Body]
    epochs: int
    learning_rate: float = 0.01
    batch_size: int = 256
    rows_per_call: int = 0
    core_rows: int | None = None
    # The features that it takes where the jets have them. No others are read for its training.
    needs: Collection[str] = ("particle_type", PARTICLE_FEATURES, JET_FEATURES)

    def recipe(self, loss: Any, rate: float, jets: int, options: TrainingOptions) -> Recipe:
        """Muon (orthogonalised momentum), at a rate that warms up and then falls as a cosine."""

        def optimizer(steps: int) -> keras.optimizers.Optimizer:
            warm_up = int(_WARM_UP_SHARE * steps)
            cosine = keras.optimizers.schedules.CosineDecay(
                0.0 if warm_up else rate, steps - warm_up, warmup_target=rate, warmup_steps=warm_up
            )
            return keras.optimizers.Muon(
                rate if options.max_minutes else cosine,
                weight_decay=0.02,
                exclude_layers=[OUTPUT_LAYER],
            )

        steps_per_epoch = math.ceil(jets / (options.batch_size or self.batch_size))
        epochs = max(self.epochs, min(math.ceil(_FEWEST_STEPS / steps_per_epoch), _MOST_EPOCHS))
        return Recipe(
            loss,
            optimizer,
            epochs,
            self.batch_size,
            # Under a time limit the number of steps is unknown, so the rate follows the clock.
            cool_down=0.5 if options.max_minutes else 0.0,
            rows_per_call=self.rows_per_call,
            core_rows=self.core_rows,
        )


MODELS = {
    "flow": Model(flow.flow, epochs=25),
    "flow-safe": Model(flow.flow_safe, epochs=25, needs=()),
    "pfn": Model(networks.pfn, epochs=10, learning_rate=0.005, core_rows=256, needs=()),
    "pfn-id": Model(networks.pfn_id, 10, learning_rate=0.005, core_rows=256, needs=["pdg_id"]),
    "efn": Model(networks.efn, epochs=10, learning_rate=0.005, core_rows=256, needs=()),
    "cnn": Model(networks.cnn, epochs=6, learning_rate=0.005, core_rows=32, needs=()),
    "dnn": Model(networks.dnn, 15, learning_rate=0.005, rows_per_call=8192, needs=[JET_FEATURES]),
    "linear": Model(
        networks.linear, 15, learning_rate=0.1, rows_per_call=8192, needs=[JET_FEATURES]
    ),
}


def default_settings(model: str) -> Json:
    """The builder's keyword arguments, and the settings that every model takes."""
    if model not in MODELS:
        raise unknown_name("jet model", model, MODELS)
    common = {"learning_rate": MODELS[model].learning_rate, "reweight_pt": False}
    return defaults_of(MODELS[model].builder) | common | {"balance": "classes", "signal": ""}


def needs(model: str, settings: Json) -> set[str]:
    return {*MODELS[model].needs, *["particle_type"] * bool(settings.get("charged_counts"))}
