"""How the workflows train a Keras network."""

import math
import time
from collections.abc import Callable, Iterator
from typing import Any

import keras

from hepnets.core.cores import usable_cores
from hepnets.core.files import Json
from hepnets.core.threads import in_threads
from hepnets.errors import InputError
from hepnets.runtime.cache import cached_compilation
from hepnets.runtime.device import on_jax_cpu
from hepnets.training import cluster
from hepnets.training.batches import Batches, Examples
from hepnets.training.checkpoints import Checkpoint
from hepnets.training.display import progress_bar
from hepnets.training.divergence import require_finite_training
from hepnets.training.protocols import History, TrainingOptions
from hepnets.training.recipe import Recipe
from hepnets.training.steps import CoreSteps, JaxSteps, Steps
from hepnets.training.terms import configuration, sketch

_MOST_BATCH_MAKERS = 8
_CALLS_BETWEEN_CLOCKS = 16


@cached_compilation()
def fit_network(
    model: keras.Model,
    train: Examples,
    validation: Examples,
    recipe: Recipe,
    options: TrainingOptions,
) -> History:
    """Train `model`, and leave it with the weights of its best validation epoch."""
    return _Training(model, train, validation, recipe, options).run()


class _Training:
    def __init__(
        self,
        model: keras.Model,
        train: Examples,
        validation: Examples,
        recipe: Recipe,
        options: TrainingOptions,
    ) -> None:
        self.model, self.recipe, self.options = model, recipe, options
        self.time_limit = 60 * (options.max_minutes or math.inf)
        self.batch_size = min(options.batch_size or recipe.batch_size, train.rows.count)
        self.epochs = options.epochs or recipe.epochs_for(train.rows.count, self.batch_size)
        updates, tiles = _updates_and_tiles(recipe, train.rows.count, self.batch_size)
        passes = updates * tiles
        self.steps = _steps(model, passes, recipe, options)
        call_rows = passes * math.ceil(self.batch_size / tiles)
        devices = self.steps.devices, self.steps.own_devices
        self.train = Batches(train, call_rows, passes, options.seed, *devices)
        self.validation = Batches(validation, call_rows, passes, options.seed, *devices)

        optimizer = recipe.optimizer(recipe.learning_rate)
        if not isinstance(optimizer.learning_rate, keras.Variable):
            raise InputError("a recipe's optimizer must take the rate that it is given")
        if tiles > 1:
            optimizer.gradient_accumulation_steps = tiles
        model.compile(optimizer=optimizer, loss=recipe.loss, loss_weights=recipe.loss_weights)
        _build_state(model, next(self.validation.makers(0))())
        self.callbacks = keras.callbacks.CallbackList(list(options.callbacks), model=model)
        self.callbacks.set_params({"verbose": 0, "epochs": self.epochs, "steps": len(self.train)})
        folder = None if recipe.steer else options.checkpoints
        terms = self.terms(train, validation, [call_rows, passes]) if folder else []
        self.checkpoint = Checkpoint(folder, model, terms)
        self.progress = self.checkpoint.restore()
        self.started = time.monotonic() - self.progress.seconds

    def terms(self, train: Examples, validation: Examples, batches: list[int]) -> list[Json]:
        """All that decides the result. A change in one group often changes the later ones too."""
        recipe, options = self.recipe, self.options
        roles = {"training": train, "validation": validation}
        optimizer = configuration(self.model.optimizer)
        return [
            {f"{role} data (rows)": [examples.rows.count] for role, examples in roles.items()},
            {
                f"{role} data ({name})": sums
                for role, examples in roles.items()
                for name, sums in sketch(examples).items()
            },
            {
                "epochs": self.epochs,
                "batch size": self.batch_size,
                "time limit": options.max_minutes,
                "seed": options.seed,
                "bfloat16": options.bfloat16,
            },
            {"model settings": configuration(self.model)},
            {
                "learning rate": optimizer["config"].pop("learning_rate"),
                "schedule of the rate": [recipe.halve_after, recipe.cool_down, recipe.cosine],
                "optimizer settings": optimizer,
                "loss": configuration(recipe.loss),
                "loss weights": configuration(recipe.loss_weights),
                "batches": batches,
            },
        ]

    def run(self) -> History:
        progress = self.progress
        cluster.exchange(None)  # a first step gives up if the others keep it waiting
        self.model.stop_training = False
        self.callbacks.on_train_begin()
        with progress_bar(self.model.name, self.options.progress) as self.show:
            while not progress.finished:
                self.callbacks.on_epoch_begin(progress.epoch)
                self.train_epoch()
                self.end_epoch()
        self.checkpoint.save(progress)
        self.callbacks.on_train_end({name: values[-1] for name, values in progress.history.items()})
        if not self.recipe.steer:
            self.model.set_weights(progress.best_weights)
        return progress.history

    def train_epoch(self) -> None:
        progress, earlier_loss = self.progress, 0.0
        is_watched = any(map(_watches_batches, self.options.callbacks))
        train = self.called_back if is_watched else self.steps.train
        for batch in self.placed(self.train.makers(progress.epoch, progress.call)):
            self.follow_schedule()
            loss = train(batch)
            progress.call += 1
            # Waiting for the call before this one leaves the device with work to do.
            if not math.isfinite(earlier_loss) or self.must_stop():
                break
            earlier_loss = loss
            if self.recipe.steer:
                self.steps.settle()
                self.recipe.steer(self.share_done())
            if self.checkpoint.is_due and math.isfinite(loss):
                self.steps.settle()
                self.checkpoint.save(progress)
            self.show(self.share_done(), self.status())

    def called_back(self, batch: tuple) -> float:
        """A training call between the callbacks' hooks, which may read and set any variable."""
        self.steps.settle()
        self.callbacks.on_train_batch_begin(self.progress.call)
        loss = float(self.steps.train(batch))
        self.steps.settle()
        self.callbacks.on_train_batch_end(self.progress.call, {"loss": loss})
        return loss

    def end_epoch(self) -> None:
        progress, logs = self.progress, self.steps.take_logs()
        if self.options.callbacks:
            self.steps.settle()
        self.callbacks.on_test_begin()
        for batch in self.placed(self.validation.makers(0)):
            float(self.steps.test(batch))  # so that batches do not pile up on the device
        validated = self.steps.take_logs()
        logs |= {f"val_{name}": value for name, value in validated.items()}
        self.steps.settle()
        self.callbacks.on_test_end(validated)
        require_finite_training(self.model, logs, progress.epoch)
        for name, value in logs.items():
            progress.history.setdefault(name, []).append(value)
        losses = progress.history["val_loss"]
        since_best = progress.epoch - losses.index(min(losses))
        if since_best == 0:
            progress.best_weights = self.model.get_weights()
        elif self.recipe.halve_after and since_best % self.recipe.halve_after == 0:
            self.steps.scale_rate(0.5)
            self.steps.settle()
        self.show(self.share_done(), self.status())
        self.callbacks.on_epoch_end(progress.epoch, logs)
        progress.epoch, progress.call = progress.epoch + 1, 0
        progress.finished = progress.epoch >= self.epochs or self.must_stop()

    def placed(self, makers: Iterator[Callable[[], tuple]]) -> Iterator[tuple]:
        """The batches on their devices. For an accelerator, several threads make them."""
        workers = 1 if on_jax_cpu() else min(usable_cores(), _MOST_BATCH_MAKERS)
        return in_threads(self.steps.place, makers, workers)

    def must_stop(self) -> bool:
        """Whether the time is up or a callback says so. The first process decides for all."""
        state = [time.monotonic() - self.started, self.model.stop_training]
        if cluster.size() > 1 and (self.options.max_minutes or self.options.callbacks):
            if self.progress.call % _CALLS_BETWEEN_CLOCKS:
                return False
            state = cluster.exchange(state)[0]
        self.progress.seconds, self.model.stop_training = state
        return self.progress.seconds > self.time_limit or self.model.stop_training

    def share_done(self, further_calls: float = 0) -> float:
        calls = self.progress.epoch * len(self.train) + self.progress.call + further_calls
        return max(calls / (self.epochs * len(self.train)), self.progress.seconds / self.time_limit)

    def follow_schedule(self) -> None:
        factor = self.recipe.rate_factor(self.share_done(further_calls=0.5))
        if factor != self.progress.rate_factor:
            self.steps.scale_rate(factor / self.progress.rate_factor)
            self.progress.rate_factor = factor

    def status(self) -> str:
        losses = self.progress.history.get("val_loss")
        best = f", best val_loss {min(losses):.4g}" if losses else ""
        return f"epoch {self.progress.epoch + 1}/{self.epochs}{best}"


def _build_state(model: keras.Model, batch: tuple) -> None:
    """Make the variables of the optimizer and of the losses, which no compiled step can."""

    class Loss(keras.Operation):
        def call(self, x: Any, y: Any, weights: Any) -> Any:
            return model.compute_loss(x, y, model(x), weights)

    if len(model.outputs) > 1:  # each one's loss then has a running mean
        Loss()(*keras.tree.map_structure(lambda a: keras.KerasTensor(a.shape, a.dtype), batch))
    model.optimizer.build(model.trainable_variables)


def _watches_batches(callback: keras.callbacks.Callback) -> bool:
    hooks = ("on_batch_begin", "on_batch_end", "on_train_batch_begin", "on_train_batch_end")
    own = [getattr(getattr(callback, hook), "__func__", None) for hook in hooks]
    return own != [getattr(keras.callbacks.Callback, hook) for hook in hooks]


def _updates_and_tiles(recipe: Recipe, rows: int, batch_size: int) -> tuple[int, int]:
    """The optimiser's steps in each compiled call, and the tiles in each step."""
    if keras.backend.backend() != "jax":
        return 1, 1
    steps = math.ceil(rows / batch_size)
    calls = math.ceil(steps / max(1, recipe.rows_per_call // batch_size))
    tile_rows = recipe.tile_rows if on_jax_cpu() else None
    return math.ceil(steps / calls), math.ceil(batch_size / (tile_rows or batch_size))


def _steps(model: keras.Model, passes: int, recipe: Recipe, options: TrainingOptions) -> Steps:
    if recipe.core_rows and not options.bfloat16 and CoreSteps.suit(model):
        return CoreSteps(model, passes, recipe.core_rows)
    if keras.backend.backend() == "jax":
        return JaxSteps(model, passes, options.bfloat16)
    if options.bfloat16 or cluster.size() > 1:
        raise InputError("bfloat16 and several processes need the JAX backend")
    return Steps(model)
