"""EnergyFlow's side of `tagger_quality.py`. It runs in an environment that has EnergyFlow.

    python energyflow_quality.py score JETS.npz MODEL SEED OUT.npz
    python energyflow_quality.py time JETS.npz MODEL SEED OUT.npz

JETS.npz holds `X` and `y` in EnergyFlow's layout, and the rows `train`, `validation` and `test`.
"""

import sys
import time

import numpy as np
import tensorflow as tf
import tf_keras
from energyflow.archs import EFN, PFN
from energyflow.utils import remap_pids

SIZES = {"Phi_sizes": (100, 100, 128), "F_sizes": (100, 100, 100)}
BATCH_SIZE = 500
EPOCHS = 30
TIMED_EPOCHS = 3


def preprocess(particles):
    """EnergyFlow's usual inputs: pT fractions, angles from the centroid and remapped PDG codes."""
    particles = particles.astype(np.float64)
    real = particles[..., :1] > 0
    fraction = particles[..., :1] / particles[..., :1].sum(axis=1, keepdims=True)
    hardest = np.take_along_axis(particles[..., 2], fraction.argmax(axis=1), axis=1)
    particles[..., 2] = (particles[..., 2] - hardest + np.pi) % (2 * np.pi) - np.pi
    particles[..., 1:3] -= (fraction * particles[..., 1:3]).sum(axis=1, keepdims=True)
    particles[..., :1] = fraction
    remap_pids(particles, pid_i=3, error_on_unknown=False)
    return (particles * real).astype(np.float32)


def build(model):
    if model == "efn":
        return EFN(input_dim=2, summary=False, **SIZES)
    return PFN(input_dim=4, summary=False, **SIZES)


def inputs(model, particles):
    return [particles[..., 0], particles[..., 1:3]] if model == "efn" else particles


def without_padding(model, network):
    """The same layers, weights and optimizer on real particles only: a third of the arithmetic."""
    layer = network.model.get_layer
    padded = tf_keras.Input((None, 4))
    slots = tf.where(padded[..., 0] > 0)
    particles = tf.gather_nd(padded, slots)
    x = particles[:, 1:3] if model == "efn" else particles
    for index in range(len(SIZES["Phi_sizes"])):
        x = tf.nn.relu(tf_keras.Sequential([layer(f"tdist_{index}").layer])(x))
    x = x * particles[:, :1] if model == "efn" else x
    x = tf.math.unsorted_segment_sum(x, slots[:, 0], tf.shape(padded)[0])
    for index in range(len(SIZES["F_sizes"])):
        x = tf.nn.relu(layer(f"dense_{index}")(x))
    twin = tf_keras.Model(padded, tf_keras.layers.Activation("softmax")(layer("output")(x)))
    twin.compile(optimizer=network.model.optimizer, loss=network.model.loss)
    return twin


def score(model, train, validation, test):
    """The scores of the epoch with the best validation loss, from EnergyFlow's own `predict`."""
    network = build(model)
    twin = without_padding(model, network)
    best = {"loss": np.inf}

    def keep_best(epoch, logs):
        if logs["val_loss"] < best["loss"]:
            best.update(loss=logs["val_loss"], epoch=epoch + 1, weights=twin.get_weights())

    twin.fit(
        *train,
        validation_data=validation,
        batch_size=BATCH_SIZE,
        epochs=EPOCHS,
        callbacks=[tf_keras.callbacks.LambdaCallback(on_epoch_end=keep_best)],
        verbose=2,
    )
    twin.set_weights(best["weights"])
    scores = {
        name: network.predict(inputs(model, x), batch_size=BATCH_SIZE, verbose=0)[:, 1]
        for name, (x, _) in {"validation": validation, "test": test}.items()
    }
    np.testing.assert_allclose(scores["test"], twin.predict(test[0], verbose=0)[:, 1], atol=1e-4)
    return {**scores, "best_epoch": best["epoch"]}


def time_epochs(model, train, validation, test):
    """Seconds for each of the first epochs of EnergyFlow's own `fit`, on padded jets."""
    network = build(model)
    clock = [time.perf_counter()]
    tick = tf_keras.callbacks.LambdaCallback(
        on_epoch_end=lambda *_: clock.append(time.perf_counter())
    )
    network.fit(
        inputs(model, train[0]),
        train[1],
        validation_data=(inputs(model, validation[0]), validation[1]),
        batch_size=BATCH_SIZE,
        epochs=TIMED_EPOCHS,
        callbacks=[tick],
        verbose=0,
    )
    return {"epoch_seconds": np.diff(clock)}


def main(job, jets_path, model, seed, out):
    tf_keras.utils.set_random_seed(int(seed))
    jets = np.load(jets_path)
    particles, labels = preprocess(jets["X"]), np.eye(2, dtype=np.float32)[jets["y"].astype(int)]
    # A last batch of a few jets would jolt the weights just before each validation.
    train = jets["train"][: len(jets["train"]) // BATCH_SIZE * BATCH_SIZE]
    parts = [(particles[rows], labels[rows]) for rows in (train, jets["validation"], jets["test"])]
    np.savez(out, **{"score": score, "time": time_epochs}[job](model, *parts))


if __name__ == "__main__":
    main(*sys.argv[1:])
