"""How the workflows train a Keras network."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import keras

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


def fit_network(
    model: keras.Model,
    train: Examples,
    validation: Examples,
    recipe: Recipe,
    options: TrainingOptions,
) -> History:
    """Train `model`, and leave it with the weights of its best validation epoch."""
    epochs = options.epochs or recipe.epochs
    batch_size = options.batch_size or recipe.batch_size
    batches = EvenBatches(train, batch_size, shuffle_seed=options.seed)
    model.compile(
        optimizer=recipe.optimizer(epochs * len(batches)),
        loss=recipe.loss,
        loss_weights=recipe.loss_weights,
    )
    keep_best = keras.callbacks.EarlyStopping(
        patience=recipe.patience or epochs, restore_best_weights=True
    )
    callbacks = [StopOnNonFiniteLoss(), *recipe.callbacks(), keep_best]
    if options.max_minutes:
        callbacks.append(TimeLimit(options.max_minutes))
    with ProgressBar(model.name, visible=options.progress) as progress:
        fitted = model.fit(
            batches,
            validation_data=EvenBatches(validation, batch_size, shuffle_seed=None),
            epochs=epochs,
            callbacks=[*callbacks, progress],
            shuffle=False,
            verbose=0,
        )
    return {name: [float(value) for value in values] for name, values in fitted.history.items()}
