"""Compare `compact` on displaced muons with a dense network like the one that Run 3 deployed.

    python benchmarks/displaced_muons.py

Both learn from the same simulated tracks, for as many epochs. Each gets the cut at which it has
the same rate on prompt muons, whose spectrum falls as a real one does.
"""

import argparse
from itertools import combinations

import numpy as np

from hepnets.muons import Tracks, models, simulate
from hepnets.muons.stand_ins import station_hits
from hepnets.muons.tracks import BEND, MASK, PHI, THETA
from hepnets.training.protocols import TrainingOptions

import keras  # isort: skip (after hepnets, which chooses its backend)

DXY_RANGE_CM, JUDGED_CM, HARD_GEV = (0, 120), (25, 100), 20
SOFTEST_GEV, WEIGHT_POWER = 2, -1.5  # the gun falls as pT^−2, and real muons as pT^−3.5
RATES = (0.005, 0.01, 0.02, 0.05)  # shares of the prompt muons
SCALES = np.array([10, 1 / 30])  # of 1/pT in 1/GeV and of dxy in cm, as the dense one learns them


def deployed_inputs(tracks: Tracks) -> np.ndarray:
    """The sizes and signs of six Δφ and six Δθ, four patterns and θ: 29 in all."""
    hits = station_hits(tracks.hits)
    me1 = np.where(hits[:, :1, MASK:] == 0, hits[:, :1], hits[:, 1:2])
    stations = np.concatenate([me1, hits[:, 2:]], axis=1)
    there = 1 - stations[..., MASK]
    differences = [
        there[:, a] * there[:, b] * (stations[:, b, angle] - stations[:, a, angle])
        for angle in (PHI, THETA)
        for a, b in combinations(range(4), 2)
    ]
    theta = stations[..., THETA].sum(axis=1) / there.sum(axis=1)
    return np.column_stack(
        [*np.abs(differences), *np.sign(differences), stations[..., BEND], theta]
    )


def dense_network(train: Tracks, validation: Tracks, epochs: int) -> keras.Model:
    """29-20-16-2 nodes, fitted to 1/pT and dxy by log cosh."""
    (x, y), held_out = (
        (deployed_inputs(t), np.column_stack([1 / t.pt_gev, t.dxy_cm]) * SCALES)
        for t in (train, validation)
    )
    scaling = keras.layers.Normalization(mean=x.mean(axis=0), variance=x.var(axis=0))
    hidden = [keras.layers.Dense(units, "relu") for units in (20, 16)]
    network = keras.Sequential([keras.Input(x.shape[1:]), scaling, *hidden, keras.layers.Dense(2)])
    rate = keras.optimizers.schedules.CosineDecay(0.01, epochs * len(x) // 512)
    network.compile(keras.optimizers.Adam(rate), keras.losses.LogCosh(), steps_per_execution=256)
    network.fit(x, y, 512, epochs, verbose=0, validation_data=held_out, validation_freq=epochs)
    return network


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--tracks", type=int, default=500_000)
    parser.add_argument("--epochs", type=int, default=30)
    arguments = parser.parse_args()

    keras.utils.set_random_seed(0)
    tracks = simulate(arguments.tracks, 1, detector="run2", dxy_range=DXY_RANGE_CM)
    train, validation = tracks[len(tracks) // 10 :], tracks[: len(tracks) // 10]
    compact, dense = (
        models.build("compact", train),
        dense_network(train, validation, arguments.epochs),
    )
    compact.fit(train, validation, TrainingOptions(arguments.epochs, progress=False))

    def by_dense(tracks: Tracks) -> dict[str, np.ndarray]:
        inverse_pt, dxy = (dense.predict(deployed_inputs(tracks), 8192, verbose=0) / SCALES).T
        return {"pt": 1 / inverse_pt.clip(min=1e-3), "dxy": dxy}

    prompt = simulate(arguments.tracks, 2, (SOFTEST_GEV, 7000), detector="run2")
    far = simulate(50_000, 3, (HARD_GEV, 7000), detector="run2", dxy_range=JUDGED_CM)
    print(f"Efficiency (%) over {HARD_GEV} GeV at {JUDGED_CM} cm, at prompt rates of {RATES}")
    for name, predict in (("compact", compact.predict), ("dense", by_dense)):
        levels, weights = 1 - np.array(RATES), prompt.pt_gev**WEIGHT_POWER
        on_prompt, on_far = np.nan_to_num(predict(prompt)["pt"]), predict(far)
        cuts = np.quantile(on_prompt, levels, weights=weights, method="inverted_cdf")
        efficiencies = 100 * np.mean(on_far["pt"][:, None] > cuts, axis=0)
        dxy_error = np.nanquantile(np.abs(on_far["dxy"] - far.dxy_cm), 0.68)
        print(f"{name:8}{efficiencies.round(1)}; 68% of dxy within {dxy_error:.1f} cm")


if __name__ == "__main__":
    main()
