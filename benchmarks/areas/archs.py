"""`hepnets.archs` beside `energyflow.archs`."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from areas.operations import Layers, dense, operations, valid_convolutions
from hepnets.jets.images import jet_images
from jobs import PHI, F
from suite.inputs import Inputs
from suite.processes import Call, Command, Environment
from suite.rows import Row, Target, small_and_large

PEER_BATCHES = (100, 500, 2000)
SCRIPT = Path(__file__).parents[1] / "jobs" / "pfn_script.py"


@dataclass(frozen=True)
class Case:
    """A model and its data, which hepnets gets ragged if `ragged`."""

    name: str
    model: dict[str, Any]
    path: Callable[[int], Path]
    layers: Callable[[int], Layers]
    fit_batch: int
    slots: int | Callable[[int], int] | None = None
    ragged: bool = False

    def call(self, job: str, peer: Environment | None = None, **more: Any) -> Call:
        arguments = {"model": self.model, "path": self.path, "slots": self.slots, **more}
        if peer:
            return Call(f"archs.{job}", arguments | {"library": "energyflow"}, peer)
        unpadded = {"slots": None} if self.ragged else {}
        return Call(f"archs.{job}", arguments | {"library": "hepnets"} | unpadded)


def rows(inputs: Inputs, energyflow: Environment) -> Iterator[Row]:
    def versus(
        case: Case, method: str, sizes: Sequence[int], target: Target, batch: int | None = None
    ) -> Row:
        batch = batch or (case.fit_batch if method == "fit" else None)
        tried = [batch] if batch else PEER_BATCHES
        return Row(
            f"{case.name}: {method}",
            sizes,
            "jets",
            case.call("run", method=method, batch_size=batch),
            "EnergyFlow",
            [case.call("run", energyflow, method=method, batch_size=size) for size in tried],
            target,
            lambda count: count * operations(case.layers(count), method),
        )

    for kind in ("PFN", "EFN"):
        usual = set_case(inputs, kind)
        yield versus(usual, "fit", small_and_large(2000), Target(4.5, share=0.7))
        yield versus(usual, "predict", small_and_large(2000), Target(5, share=0.8))
        yield versus(usual, "evaluate", [5000], Target())
        singly = usual.call("one_by_one"), "EnergyFlow", [usual.call("one_by_one", energyflow)]
        yield Row(f"{kind}: one jet a call", [10], "calls", *singly, Target(20), shows="each")
        for method in ("fit", "predict"):
            yield padding_row(usual, method)
        for case, count, speedup, batch in set_variants(inputs, kind):
            for method in ("fit", "predict"):
                yield versus(case, method, [count], Target(speedup), batch)
    for case, small, speedup in [
        (image_case(inputs, 8), 400, 2),
        (image_case(inputs, 32), 400, 2),
        (dense_case(inputs), 5000, 3),
    ]:
        for method in ("fit", "predict"):
            yield versus(case, method, small_and_large(small), Target(speedup))
    yield from convolution_rows(inputs)
    yield from script_rows(inputs, energyflow)


def set_case(
    inputs: Inputs,
    kind: str,
    name: str = "",
    phi: Sequence[int] = PHI,
    multiplicity: tuple[int, int] | None = None,
) -> Case:
    """`multiplicity` replaces that of the jets by one that is uniform from a least to a most."""
    features = 3 if kind == "PFN" else 2

    def path(count: int) -> Path:
        random = np.random.default_rng(inputs.seed)
        counts = multiplicity and random.integers(*multiplicity, count, endpoint=True)
        return inputs.arrays(
            f"sets-{count}-{multiplicity}", lambda: inputs.particles(count, counts)
        )

    def layers(count: int) -> Layers:
        particles = np.load(path(count))["counts"].mean()
        return dense(features, *phi, times=particles) + dense(phi[-1], *F, 2)

    model = {"kind": kind, "input_dim": features, "Phi_sizes": phi, "F_sizes": F}
    slots = multiplicity[1] if multiplicity else lambda _: inputs.slots
    return Case(f"{kind}, {name}" if name else kind, model, path, layers, 500, slots)


def set_variants(inputs: Inputs, kind: str) -> list[tuple[Case, int, float, int | None]]:
    """Each with its number of jets, its target and any batch size of its own."""
    return [
        (set_case(inputs, kind, "Φ (32, 32)", phi=(32, 32)), 10_000, 2, None),
        (set_case(inputs, kind, "Φ (256, 256, 512)", phi=(256, 256, 512)), 1000, 2, None),
        (set_case(inputs, kind, "batch 32"), 3200, 2, 32),
        (set_case(inputs, kind, "batch 5,000"), 5000, 2, 5000),
        (set_case(inputs, kind, "200 to 1,000 particles", multiplicity=(200, 1000)), 500, 2, None),
        (replace(set_case(inputs, kind, "ragged"), ragged=True), 5000, 2, None),
        (set_case(inputs, kind, "no padding", multiplicity=(64, 64)), 5000, 1.5, None),
    ]


def padding_row(case: Case, method: str) -> Row:
    batch = case.fit_batch if method == "fit" else None
    wide, narrow = (
        case.call("run", method=method, batch_size=batch, slots=slots) for slots in (1000, 150)
    )
    name = f"{case.name}, 1,000 slots: {method}"
    return Row(name, [5000], "jets", wide, "itself, 150 slots", [narrow], Target(1 / 1.5))


def image_case(inputs: Inputs, filters: int) -> Case:
    def make(count: int) -> dict[str, np.ndarray]:
        jets = inputs.jets(count)
        return {"x": jet_images(jets, charged_counts=True), "labels": jets.labels}

    def path(count: int) -> Path:
        return inputs.arrays(f"images-{count}", lambda: make(count))

    kernels, channels = (8, 4, 4), (2, filters, filters, filters)
    convolutions, flattened = valid_convolutions(33, channels, kernels)
    model = {"kind": "CNN", "input_shape": (33, 33, 2), "pool_sizes": 2, "dense_sizes": [50]}
    model |= {"filter_sizes": kernels, "num_filters": channels[1:]}
    layers = convolutions + dense(flattened, 50, 2)
    return Case(f"CNN, {filters} filters", model, path, lambda _: layers, 100)


def convolution_rows(inputs: Inputs) -> Iterator[Row]:
    """What Winograd's convolution gains, on the CNNs above and on the `cnn` tagger's layers."""

    def make(count: int) -> dict[str, np.ndarray]:
        jets = inputs.jets(count)
        return {"x": jet_images(jets, pixels=32), "labels": jets.labels}

    def path(count: int) -> Path:
        return inputs.arrays(f"tagger-images-{count}", lambda: make(count))

    model = {"kind": "CNN", "input_shape": (32, 32, 1), "pool_sizes": 2, "dense_sizes": [64]}
    model |= {"filter_sizes": (3, 3, 3), "num_filters": (16, 32, 32)}
    tagger = Case("CNN, as the `cnn` tagger", model, path, lambda _: [], 128)
    for case in (image_case(inputs, 8), image_case(inputs, 32), tagger):
        for method in ("fit", "predict"):
            given = {"method": method, "model": case.model, "path": case.path}
            given["batch_size"] = case.fit_batch if method == "fit" else 500
            peers = [Call("convolution.run", given | {"plain": plain}) for plain in (False, True)]
            sides = Call("archs.run", given | {"library": "hepnets"}), "XLA's convolution", peers
            yield Row(f"{case.name}, Winograd: {method}", [2000], "jets", *sides, Target(1))


def dense_case(inputs: Inputs) -> Case:
    def make(count: int) -> dict[str, np.ndarray]:
        x = np.random.default_rng(inputs.seed).standard_normal((count, 20))
        return {"x": x, "labels": (x.sum(axis=1) > 0).astype(int)}

    def path(count: int) -> Path:
        return inputs.arrays(f"numbers-{count}", lambda: make(count))

    model = {"kind": "DNN", "input_dim": 20, "dense_sizes": F}
    return Case("DNN", model, path, lambda _: dense(20, *F, 2), 100)


def script_rows(inputs: Inputs, energyflow: Environment) -> Iterator[Row]:
    script = [sys.executable, SCRIPT, "hepnets", inputs.jet_file]
    words = [energyflow.python, SCRIPT, "energyflow", inputs.jet_file]
    peer = "EnergyFlow", [Command(words, energyflow)]
    # `env` gives each round an empty cache. Otherwise the uncounted round has filled the run's.
    cache = inputs.new_path()
    first = Command(["env", lambda size: f"XDG_CACHE_HOME={cache(size)}", *script])
    ours = Command(script)
    yield Row("A whole script, first run", [1000], "jets", first, *peer, shows="total")
    yield Row("A whole script, repeated", [1000], "jets", ours, *peer, Target(2), shows="total")
    # glibc's defaults keep the least memory.
    sides = ours, "EnergyFlow", [Command(words, Environment(energyflow.python))]
    yield Row("Its peak memory", [10_000], "jets", *sides, Target(1), shows="memory", once=True)
