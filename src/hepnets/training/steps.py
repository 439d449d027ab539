"""Keras's own training and test steps, taken without the per-batch costs of `Model.fit`."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property, partial
from operator import itemgetter
from typing import Any

import jax
import keras
import numpy as np
from jax.sharding import NamedSharding, PartitionSpec

from hepnets.core.cores import usable_cores
from hepnets.layers.precision import bfloat16_products
from hepnets.runtime.core_steps import StepByCore
from hepnets.runtime.device import on_jax_cpu
from hepnets.runtime.programs import Program
from hepnets.training import cluster


class Steps:
    """Steps of a compiled model, on any backend."""

    devices, own_devices = 1, range(1)

    def __init__(self, model: keras.Model) -> None:
        self._model = model

    def place(self, make: Callable[[], tuple]) -> tuple:
        """Make a batch and send it to the devices. Any thread may call this."""
        return make()

    def train(self, batch: tuple) -> Any:
        """The epoch's loss so far."""
        return self._model.train_on_batch(*batch, return_dict=True)["loss"]

    def test(self, batch: tuple) -> Any:
        return self._model.test_on_batch(*batch, return_dict=True)["loss"]

    def take_logs(self) -> dict[str, float]:
        """The mean losses since the last call."""
        logs = {name: float(value) for name, value in self._model.get_metrics_result().items()}
        self._model.reset_metrics()
        return logs

    def scale_rate(self, factor: float) -> None:
        """Relative to the present learning rate, so that a callback's change to it lasts."""
        self._model.optimizer.learning_rate = float(self._model.optimizer.learning_rate) * factor

    def settle(self) -> None:
        """Bring the model's variables up to date, so that they can be read or changed."""


class JaxSteps(Steps):
    """Takes `passes` steps in each compiled call, with the batch spread over all devices."""

    def __init__(self, model: keras.Model, passes: int, bfloat16: bool) -> None:
        super().__init__(model)
        self._passes, self._bfloat16 = passes, bfloat16
        devices = jax.devices() if cluster.size() > 1 else jax.local_devices()
        devices = sorted(devices, key=lambda device: device.process_index)
        first = devices.index(jax.local_devices()[0])
        self.devices = len(devices)
        self.own_devices = range(first, first + jax.local_device_count())
        self._distribution = None
        self._by_row: Any = jax.device_put(0, devices[0]).sharding
        self._whole: Any = self._by_row
        if len(devices) > 1:
            self._distribution = keras.distribution.DataParallel(devices=devices)
            self._by_row = self._distribution.get_data_layout((None,)).backend_layout
            self._whole = NamedSharding(self._by_row.mesh, PartitionSpec())
        self._train, self._test = (
            Program(partial(self._loop, step), out_shardings=self._whole)
            for step in (model.train_step, self._test_step)
        )

    def place(self, make: Callable[[], tuple]) -> tuple:
        if self._distribution:
            return jax.tree.map(self._spread, make())
        return jax.device_put(make(), self._by_row)

    def train(self, batch: tuple) -> Any:
        loss, self._state = self._train(self._state, batch)
        return loss

    def test(self, batch: tuple) -> Any:
        loss, self._state = self._test(self._state, batch)
        return loss

    def take_logs(self) -> dict[str, float]:
        *others, metrics = self._state
        _assign(self._model.metrics_variables, metrics)
        logs = super().take_logs()
        self._state = *others, self._on_devices(self._model.metrics_variables)
        return logs

    def scale_rate(self, factor: float) -> None:
        optimizer = self._model.optimizer
        place = list(map(id, optimizer.variables)).index(id(optimizer.learning_rate))
        self._state[2][place] *= factor

    def settle(self) -> None:
        for variables, values in zip(self._variables(), vars(self).pop("_state", ()), strict=False):
            _assign(variables, values)

    def _variables(self) -> tuple[list[keras.Variable], ...]:
        model = self._model
        weights = model.trainable_variables, model.non_trainable_variables
        return *weights, model.optimizer.variables, model.metrics_variables

    @cached_property
    def _state(self) -> Any:
        """The variables' values, which the steps carry forward until `settle`."""
        return tuple(map(self._on_devices, self._variables()))

    def _on_devices(self, variables: list[keras.Variable]) -> list[jax.Array]:
        values = [variable.value for variable in variables]
        if not self._distribution:
            return jax.device_put(values, self._whole, may_alias=False)  # a step may overwrite it
        return jax.make_array_from_process_local_data(self._whole, jax.tree.map(np.asarray, values))

    def _spread(self, rows: np.ndarray) -> jax.Array:
        shape = (len(rows) // len(self.own_devices) * self.devices, *rows.shape[1:])
        return jax.make_array_from_process_local_data(self._by_row, rows, shape)

    def _test_step(self, state: Any, batch: tuple) -> tuple[Any, Any]:
        trainable, others, optimizer, metrics = state
        logs, (_, _, metrics) = self._model.test_step((trainable, others, metrics), batch)
        return logs, (trainable, others, optimizer, metrics)

    def _loop(self, step: Callable[..., Any], state: Any, batch: tuple) -> tuple[Any, Any]:
        with ExitStack() as tracing:
            if self._distribution:
                tracing.enter_context(self._distribution.scope())
            if self._bfloat16:
                tracing.enter_context(bfloat16_products(self._model))
            if self._passes == 1:
                logs, state = step(state, batch)
                return logs["loss"], state
            # A pass takes every n-th row, so that no row has to change its device.
            parts = jax.tree.map(
                lambda a: a.reshape(-1, self._passes, *a.shape[1:]).swapaxes(0, 1), batch
            )
            state, logs = jax.lax.scan(lambda s, part: step(s, part)[::-1], state, parts)
            return logs["loss"][-1], state


class CoreSteps(JaxSteps):
    """Gives each core of a CPU its own part of every training batch, in tiles of `tile_rows`."""

    def __init__(self, model: keras.Model, passes: int, tile_rows: int) -> None:
        super().__init__(model, passes, bfloat16=False)
        self._step = StepByCore(model, jax.jit(model.train_step), tile_rows=tile_rows)

    @staticmethod
    def suit(model: keras.Model) -> bool:
        """Random layers and batch norm have state, and their result would depend on the cores."""
        is_alone = on_jax_cpu() and cluster.size() == jax.local_device_count() == 1
        return is_alone and usable_cores() > 1 and not model.non_trainable_variables

    def place(self, make: Callable[[], tuple]) -> tuple:
        return make()

    def train(self, batch: tuple) -> Any:
        for first in range(self._passes):
            part = jax.tree.map(itemgetter(slice(first, None, self._passes)), batch)
            logs, self._state = self._step(self._state, part)
        return logs["loss"]


def _assign(variables: list[keras.Variable], values: list[jax.Array]) -> None:
    for variable, value in zip(variables, values, strict=True):
        variable.assign(value.addressable_data(0))
