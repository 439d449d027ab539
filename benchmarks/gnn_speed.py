"""The study's GNN in hepnets and in PyTorch Geometric: first equality, then speed.

    python benchmarks/gnn_speed.py --peer-python /path/to/torch-environment/bin/python

The two take turns on the same simulated tracks, and each ratio is taken within one round.
hepnets is timed through its predictor, from raw hits; the peer gets standardised features.
Neither side's first round, in which hepnets compiles, is counted.
"""

import argparse
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from hepnets.muons import Tracks, models, simulate  # isort: skip  (chooses the Keras backend)

import jax
import keras
import numpy as np
from peers import Ask, ratio, worker

from hepnets.layers.graph import MPL, AttentionPooling
from hepnets.muons.models.losses import weighted_pt_loss
from hepnets.muons.models.network import Network
from hepnets.training.protocols import TrainingOptions

Rounds = dict[str, list[tuple[float, float]]]  # seconds a track: hepnets, then the peer

SINGLE_CALLS = 300


def weights_in_peer_order(model: keras.Model) -> list[keras.Variable]:
    kinds = (MPL, AttentionPooling, keras.layers.Dense)
    layers = [layer for kind in kinds for layer in model.layers if isinstance(layer, kind)]
    return [weight for layer in layers for weight in layer.weights]


def check_equality(model: keras.Model, tracks: Tracks, ask: Ask) -> None:
    weights = weights_in_peer_order(model)

    def loss(values: list[jax.Array]) -> tuple[jax.Array, jax.Array]:
        with keras.StatelessScope(list(zip(weights, values, strict=True))):
            output = model({"hits": tracks.slot_hits(5)})["pt_head"]
        return weighted_pt_loss(tracks.q_over_pt[:, None], output).mean(), output[:, 0]

    gradients, output = jax.jit(jax.grad(loss, has_aux=True))([w.value for w in weights])
    peer = ask("gradients", len(tracks))
    flat = [np.concatenate([np.ravel(g) for g in side]) for side in (gradients, peer["gradients"])]
    for name, (ours, theirs) in {"outputs": (output, peer["output"]), "gradients": flat}.items():
        error = np.abs(np.subtract(ours, theirs)).max() / np.abs(theirs).max()
        print(f"{name} differ by at most {error:.1e} of the largest")
        if not error < 1e-4:
            raise SystemExit("the two networks are not the same")


def time_fit(gnn: Network, tracks: Tracks, batch_size: int, rounds: int, ask: Ask) -> Rounds:
    """One call of `fit`, with the peer taking its turn after every epoch."""
    timings, marks = defaultdict(list), []

    def take_turn(logs: Any) -> None:
        jax.block_until_ready([weight.value for weight in gnn.model.weights])
        ours = (time.perf_counter() - marks[-1]) / len(tracks)
        for job, label in (("fit_loader", "DataLoader"), ("fit_prebuilt", "prebuilt batches")):
            timings[f"fit, batch {batch_size}, {label}"].append((ours, ask(job, batch_size)))

    timer = keras.callbacks.LambdaCallback(
        on_epoch_begin=lambda *_: marks.append(time.perf_counter()), on_test_begin=take_turn
    )
    timed = Network(gnn.model, replace(gnn.recipe, callbacks=lambda: [timer]), gnn.settings)
    timed.fit(tracks, tracks[:512], TrainingOptions(rounds + 1, batch_size, progress=False))
    return timings


def time_predict(gnn: Network, tracks: Tracks, rounds: int, ask: Ask) -> Rounds:
    timings = defaultdict(list)
    for _ in range(rounds + 1):
        start = time.perf_counter()
        gnn.predict(tracks)
        ours = (time.perf_counter() - start) / len(tracks)
        timings["predict"].append((ours, min(ask("predict", size) for size in (512, 2048))))
        start = time.perf_counter()
        for row in range(SINGLE_CALLS):
            gnn.predict(tracks[row : row + 1])
        ours = (time.perf_counter() - start) / SINGLE_CALLS
        timings["one track"].append((ours, ask("one_track", SINGLE_CALLS)))
    return timings


def report(timings: Rounds) -> None:
    print("| | hepnets | PyTorch Geometric | ratio (range) |\n|---|---|---|---|")
    for job, rounds in timings.items():
        ours, theirs = np.transpose(rounds[1:])
        medians = [
            f"{1e6 * s:,.0f} µs" if job == "one track" else f"{round(1 / s, -2):,.0f} tracks/s"
            for s in (np.median(ours), np.median(theirs))
        ]
        print(f"| {job} | {' | '.join(medians)} | {ratio(ours, theirs)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--peer-python", required=True, help="a Python with torch_geometric")
    parser.add_argument("--tracks", type=int, default=32768)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()

    keras.utils.set_random_seed(0)
    tracks = simulate(arguments.tracks, seed=0)
    gnn = models.build("gnn", tracks)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        nodes = np.asarray(gnn.model.get_layer("stations")(tracks.slot_hits(5)))
        weights = [weight.numpy() for weight in weights_in_peer_order(gnn.model)]
        np.savez(folder / "peer.npz", *weights, nodes=nodes, pt=tracks.pt_gev)
        with worker(arguments.peer_python, "gnn_peer.py", folder / "peer.npz") as ask:
            check_equality(gnn.model, tracks[:512], ask)
            timings = time_fit(gnn, tracks, 512, arguments.rounds, ask)
            timings |= time_fit(gnn, tracks, 8192, arguments.rounds, ask)
            gnn.save(folder)
            timings |= time_predict(models.load(gnn.kind, folder), tracks, arguments.rounds, ask)
    report(timings)


if __name__ == "__main__":
    main()
