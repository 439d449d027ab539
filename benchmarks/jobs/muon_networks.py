"""hepnets' muon networks, from raw hits through their predictors."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

from hepnets.muons import Tracks, models, read  # isort: skip  (chooses the Keras backend)

import jax
import keras
import numpy as np

from hepnets.layers.graph import MPL, AttentionPooling
from hepnets.muons.models.losses import weighted_pt_loss
from hepnets.workflows import TrainingOptions
from jobs.epochs import one_at_a_time

Job = Callable[[], object]

VALIDATION_TRACKS = 512


@cache
def fit(model: str, path: str, batch_size: int, **more: Any) -> Job:
    tracks = _tracks(path)
    options = TrainingOptions(epochs=100, batch_size=batch_size, progress=False, **more)
    network = models.build(model, tracks)
    return one_at_a_time(partial(network.fit, tracks, tracks[:VALIDATION_TRACKS]), options)


def gnn_losses(path: str, bfloat16: bool) -> Job:
    """The training and the validation loss of one epoch from seeded weights, in small steps."""
    keras.utils.set_random_seed(0)
    tracks, options = _tracks(path), TrainingOptions(1, progress=False, bfloat16=bfloat16)
    history = models.build("gnn", tracks, {"learning_rate": 5e-4}).fit(tracks, tracks, options)
    return lambda: [history["loss"], history["val_loss"]]


def predict(model: str, path: str) -> Job:
    network, tracks = _network(model, path), _tracks(path)
    return lambda: network.predict(tracks)


def one_by_one(model: str, path: str, calls: int) -> Job:
    network, tracks = _network(model, path), _tracks(path)
    singles = [tracks[row : row + 1] for row in range(calls)]
    return lambda: [network.predict(single) for single in singles]


@cache
def onnx_one_by_one(model: str, path: str, calls: int) -> Job:
    """On one thread, as in a trigger."""
    import onnxruntime

    from hepnets.export import to_onnx

    exported = Path(path).with_name(f"{model}.onnx")
    to_onnx(_network(model, path), exported)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(exported, options)
    singles = [{"hits": hits[None].copy()} for hits in _tracks(path).slot_hits(5)[:calls]]
    return lambda: [session.run(None, single) for single in singles]


def gnn_outputs_and_gradients(path: str, shared: str | None = None) -> Job:
    """Also writes to `shared` what the peer needs for the same."""
    model, tracks = _network("gnn", path).model, _tracks(path)
    hits = tracks.slot_hits(5)
    kinds = (MPL, AttentionPooling, keras.layers.Dense)  # the order of the peer's parameters
    layers = [layer for kind in kinds for layer in model.layers if isinstance(layer, kind)]
    weights = [weight for layer in layers for weight in layer.weights]
    if shared:
        stations = model.get_layer("stations")(hits)
        np.savez(shared, *(w.numpy() for w in weights), stations=stations, pt=tracks.pt_gev)

    def loss(values: list[jax.Array]) -> tuple[jax.Array, jax.Array]:
        with keras.StatelessScope(list(zip(weights, values, strict=True))):
            output = model({"hits": hits})["pt_head"]
        return weighted_pt_loss(tracks.q_over_pt[:, None], output).mean(), output[:, 0]

    gradients, output = jax.jit(jax.grad(loss, has_aux=True))([w.value for w in weights])
    return lambda: [output.tolist(), np.concatenate([np.ravel(g) for g in gradients]).tolist()]


@cache
def _tracks(path: str) -> Tracks:
    return read(path, labelled=True)


@cache
def _network(model: str, path: str) -> Any:
    """Untrained, but without the zero biases that an export would leave out."""
    keras.utils.set_random_seed(0)
    network = models.build(model, _tracks(path))
    random = np.random.default_rng(0)
    for weight in network.model.trainable_weights:
        weight.assign(weight + random.normal(0, 0.01, weight.shape))
    return network
