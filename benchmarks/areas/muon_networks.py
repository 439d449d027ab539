"""The muon networks beside the same layers in PyTorch and PyTorch Geometric."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import pairwise
from typing import Any

from areas.operations import Layers, dense, operations
from suite.inputs import Inputs
from suite.processes import Call, Environment
from suite.rows import Agreement, Row, Target, small_and_large

GEOMETRIC = "PyTorch Geometric"
SINGLE_CALLS = 200
HEAD = dense(128, 128, 16, 16, 1)


def graph_layers() -> Layers:
    """Four nodes with three maps and a query each, and six edges with a key each."""
    widths = pairwise((7, 128, 64, 64, 64))
    return [4 * before * (3 * after + 16) + 6 * after * 16 for before, after in widths]


def image_layers() -> Layers:
    """Of a 2 × 2 kernel's taps, 91 fall inside the 7 × 4 image and 15 inside the pooled one."""
    pooled = dense(128, 256, 256, 128, 128, times=15)
    return dense(1, 64, 128, times=91) + pooled + dense(768, 256, 128)


@dataclass(frozen=True)
class Network:
    name: str
    layers: Layers
    small: int
    fit_batch: int
    beside: str
    speedup: float
    peer_batches: tuple[int, ...] = (512, 2048)
    peer_options: tuple[dict[str, Any], ...] = ({},)


GNN = Network("gnn", graph_layers() + HEAD, 5120, 512, GEOMETRIC, 3)
FCNN = Network("fcnn", dense(31, 512, 256, 128, 128, 128) + HEAD, 5120, 512, "PyTorch", 1)
LAYOUTS = ({}, {"channels_last": True})
CNN = Network("cnn", image_layers() + HEAD, 512, 128, "PyTorch", 1, (128, 512), LAYOUTS)


def rows(inputs: Inputs, torch: Environment) -> Iterator[Row | Agreement]:
    def ours(job: str, model: str, **more: Any) -> Call:
        return Call(f"muon_networks.{job}", {"model": model, "path": inputs.track_file, **more})

    def peer(job: str, **more: Any) -> Call:
        return Call(f"torch_muons.{job}", {"path": inputs.track_features, **more}, torch)

    def versus(network: Network, method: str) -> Row:
        own = {"batch_size": network.fit_batch} if method == "fit" else {}
        return Row(
            f"`{network.name}`: {method}",
            small_and_large(network.small),
            "tracks",
            ours(method, network.name, **own),
            network.beside,
            [
                peer(method, model=network.name, batch_size=size, **options)
                for size in own.values() or network.peer_batches
                for options in network.peer_options
            ],
            Target(network.speedup),
            lambda count: count * operations(network.layers, method),
        )

    def one_track(name: str, job: str, model: str, speedup: float) -> Row:
        """Always beside the GNN, which is the one that the peer has."""
        own = ours(job, model, path=lambda _: inputs.track_file(512), calls=lambda count: count)
        graphs = peer("predict", model="gnn", batch_size=1)
        sides = own, f"{GEOMETRIC}, `gnn`", [graphs]
        return Row(name, [SINGLE_CALLS], "calls", *sides, Target(speedup), shows="each")

    yield same_gnn(inputs, torch)
    for network in (GNN, FCNN, CNN):
        yield from (versus(network, method) for method in ("fit", "predict"))
    usual, large = (ours("fit", "gnn", batch_size=size) for size in (512, 8192))
    sides = usual, f"{GEOMETRIC}'s DataLoader", [peer("fit_from_loader", batch_size=512)]
    yield Row("`gnn`: fit, batches not built", [20_480], "tracks", *sides, Target(4))
    sides = large, "itself, batch 512", [usual]
    yield Row("`gnn`, batch 8,192: fit", [51_200], "tracks", *sides, Target(1))
    yield one_track("`gnn`: one track a call", "one_by_one", "gnn", 10)
    for method, own in {"fit": {"batch_size": 512}, "predict": {}}.items():
        call = ours(method, "compact", **own)
        yield Row(f"`compact`: {method}", small_and_large(20_480), "tracks", call)
    if find_spec("onnxruntime"):
        for model, speedup in {"gnn": 20, "compact": 50}.items():
            name = f"`{model}` in ONNX Runtime: one track a call"
            yield one_track(name, "onnx_one_by_one", model, speedup)


def same_gnn(inputs: Inputs, torch: Environment) -> Agreement:
    shared = {"shared": inputs.folder / "gnn-weights.npz"}
    ours = Call("muon_networks.gnn_outputs_and_gradients", {"path": inputs.track_file, **shared})
    peer = Call("torch_muons.gnn_outputs_and_gradients", shared, torch)
    return Agreement("`gnn`: outputs and gradients", 512, "tracks", ours, GEOMETRIC, peer, 1e-4)
