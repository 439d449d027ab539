"""A CNN of `hepnets.archs` with XLA's own convolution in place of Winograd's."""

import json
from collections.abc import Callable
from functools import cache
from typing import Any
from unittest import mock

from hepnets.archs import CNN  # isort: skip  (chooses the Keras backend)

import keras

from hepnets.layers.image import Conv2D
from jobs.archs import examples


def run(method: str, model: dict, batch_size: int, plain: bool, path: str) -> Callable[[], object]:
    """With `plain`, Keras schedules the steps, and hepnets otherwise."""
    call = getattr(_network(json.dumps(model), plain), method)
    x, y = examples("CNN", path)

    def work() -> object:
        with mock.patch.object(Conv2D, "_suits_winograd", return_value=False):
            return call(*[x] if method == "predict" else [x, y], batch_size=batch_size, verbose=0)

    return work


@cache
def _network(model: str, plain: bool) -> Any:
    options = json.loads(model)
    del options["kind"]
    network = CNN(options, summary=False)
    if plain:
        network = keras.Model(network.model.input, network.model.output)
        network.compile("adam", "categorical_crossentropy", metrics=["accuracy"])
    return network
