"""How a network is trained."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import keras

_MOST_EPOCHS = 100
_WARM_UP_SHARE = 0.05
_LEAST_FACTOR = 1e-9


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """A network's own way of training. `TrainingOptions` overrides its epochs and batch size."""

    optimizer: Callable[[float], keras.optimizers.Optimizer] = keras.optimizers.AdamW  # of the rate
    learning_rate: float = 0.005  # the default of the setting of that name
    epochs: int = 20
    batch_size: int = 256
    fewest_steps: int = 0  # a small sample gets more epochs, up to 100, to take so many
    loss: Any = None  # these two as in `Model.compile`; by default the task's
    loss_weights: Any = None
    cool_down: float = 0.5  # the last share of the epochs or minutes, in which the rate falls to 0
    cosine: bool = False  # in place of that, the rate warms up and then falls as a cosine
    halve_after: int | None = None  # so many epochs without a better validation loss
    # Gets the share that is done after each call, and may change the model's variables. The
    # last epoch is then kept, rather than the best; and no checkpoint, which could not hold the
    # state of this function.
    steer: Callable[[float], None] | None = None
    # These two change the speed, and the result only if a layer mixes rows. Small networks
    # take several steps in one compiled call, and on a CPU the gradient of a large batch is
    # summed over tiles that stay in the cache.
    rows_per_call: int = 0
    tile_rows: int | None = None
    # In place of `tile_rows`: where it can, each core takes its part of a batch in such tiles.
    core_rows: int | None = None

    def epochs_for(self, rows: int, batch_size: int) -> int:
        enough = math.ceil(self.fewest_steps / math.ceil(rows / batch_size))
        return max(self.epochs, min(enough, _MOST_EPOCHS))

    def rate_factor(self, done: float) -> float:
        """The share of the full learning rate, when this share of the training is done."""
        if self.cosine:
            falling = max(0, min(done, 1) - _WARM_UP_SHARE) / (1 - _WARM_UP_SHARE)
            factor = min(done / _WARM_UP_SHARE, (1 + math.cos(math.pi * falling)) / 2)
        else:
            factor = min(1, (1 - done) / self.cool_down) if self.cool_down else 1
        return max(factor, _LEAST_FACTOR)
