"""How the workflows train a Keras network."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import keras

from hepnets.layers.device import on_jax_cpu
from hepnets.training.batches import EvenBatches, Examples
from hepnets.training.callbacks import ProgressBar, StopOnNonFiniteLoss, TimeLimit
from hepnets.training.protocols import History, TrainingOptions


@dataclass(frozen=True)
class Recipe:
    """A model's own way of training. `TrainingOptions` overrides its epochs and batch size."""

    loss: Any
    optimizer: Callable[[int], keras.optimizers.Optimizer]  # from the total number of steps
    epochs: int
    batch_size: int
    loss_weights: Any = None
    patience: int | None = None
    callbacks: Callable[[], list[keras.callbacks.Callback]] = list
    # The last share of the epochs or of the time limit, in which a fixed rate falls to zero.
    cool_down: float = 0.0
    # These two change the speed, and the result only if a layer mixes rows. Small networks
    # take several steps in one compiled call, and on a CPU the gradient of a large batch is
    # summed over tiles that stay in the cache.
    rows_per_call: int = 0
    tile_rows: int | None = None


def fit_network(
    model: keras.Model,
    train: Examples,
    validation: Examples,
    recipe: Recipe,
    options: TrainingOptions,
) -> History:
    """Train `model`, and leave it with the weights of its best validation epoch."""
    epochs = options.epochs or recipe.epochs
    batch_size = min(options.batch_size or recipe.batch_size, train.count)
    steps, tiles = _steps_and_tiles(recipe, train.count, batch_size)
    tile_rows, passes = math.ceil(batch_size / tiles), steps * tiles
    batches = EvenBatches(train, tile_rows * passes, shuffle_seed=options.seed, parts=passes)
    optimizer = recipe.optimizer(epochs * len(batches) * steps)
    if tiles > 1:
        optimizer.gradient_accumulation_steps = tiles
    model.compile(optimizer=optimizer, loss=recipe.loss, loss_weights=recipe.loss_weights)
    if passes > 1:
        model.train_function = _looped_train_function(model, passes)

    keep_best = keras.callbacks.EarlyStopping(
        patience=recipe.patience or epochs, restore_best_weights=True
    )
    callbacks = [StopOnNonFiniteLoss(), *recipe.callbacks(), keep_best]
    if options.max_minutes:
        callbacks.append(TimeLimit(options.max_minutes))
    if recipe.cool_down:
        callbacks.append(_CoolDown(recipe.cool_down, options.max_minutes))
    with ProgressBar(model.name, visible=options.progress) as progress:
        fitted = model.fit(
            batches,
            validation_data=EvenBatches(validation, tile_rows, shuffle_seed=None),
            epochs=epochs,
            callbacks=[*callbacks, progress],
            shuffle=False,
            verbose=0,
        )
    model.train_function = None  # a later `model.fit` must get Keras' own step
    return {name: [float(value) for value in values] for name, values in fitted.history.items()}


def _steps_and_tiles(recipe: Recipe, rows: int, batch_size: int) -> tuple[int, int]:
    """The optimiser's steps in each compiled call, and the tiles in each step."""
    if keras.backend.backend() != "jax":
        return 1, 1
    steps = math.ceil(rows / batch_size)
    calls = math.ceil(steps / max(1, recipe.rows_per_call // batch_size))
    tile_rows = recipe.tile_rows if on_jax_cpu() else None
    return math.ceil(steps / calls), math.ceil(batch_size / (tile_rows or batch_size))


def _looped_train_function(model: keras.Model, passes: int) -> Callable[..., Any]:
    """Keras' training step, taken `passes` times inside one compiled loop."""

    @partial(jax.jit, donate_argnums=0)
    def loop(state: Any, batch: Any) -> tuple[Any, Any]:
        # Dealt out like cards, so that no pass gets all the filler rows at the end.
        hands = jax.tree.map(lambda a: a.reshape(-1, passes, *a.shape[1:]).swapaxes(0, 1), batch)
        state, logs = jax.lax.scan(lambda s, hand: model.train_step(s, hand)[::-1], state, hands)
        return jax.tree.map(lambda values: values[-1], logs), state

    def train_function(state: Any, batches: Iterator[Any]) -> tuple[Any, Any]:
        return loop(state, next(batches))

    return train_function


class _CoolDown(keras.callbacks.Callback):
    """Lowers the learning rate in a straight line, to end with the epochs or with the time.

    It multiplies the rate, so another callback may change it as well.
    """

    def __init__(self, share: float, minutes: float | None) -> None:
        super().__init__()
        self._share = share
        self._seconds = 60 * (minutes or math.inf)

    def on_train_begin(self, logs: Any = None) -> None:
        self._start = time.monotonic()
        self._calls = 0
        self._factor = 1.0

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        done = max(
            self._calls / (self.params["epochs"] * self.params["steps"]),
            (time.monotonic() - self._start) / self._seconds,
        )
        self._calls += 1
        factor = (1 - done) / self._share
        if 0 < factor < 0.98 * self._factor:  # each change makes Keras gather its whole state
            optimizer = self.model.optimizer
            optimizer.learning_rate = float(optimizer.learning_rate) * factor / self._factor
            self._factor = factor
